"""Take a commit's census in a fresh process, and in another whenever a file kills that one."""

from __future__ import annotations

import json
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..frameworks.python import stated_error
from ..model import Recipe
from ..process import Ending
from ..tree import PACKAGE, Tree
from .model import Census

_STEADY = {
    "PYTHONHASHSEED": "0",  # ids that come from a set must be the same at both commits
    "PYTORCH_TESTING_DEVICE_ONLY_FOR": "",
    "PYTORCH_TESTING_DEVICE_EXCEPT_FOR": "",
}


def take_census(
    root: Path, recipe: Recipe, files: Sequence[str], devices: Sequence[str], ran: Sequence[str]
) -> dict[str, Any]:
    """A `Census` as JSON. Tests that `ran` before, and are skipped now, are tried unskipped."""
    present = [file for file in files if (root / file).is_file()]
    left, deadline = list(present), time.monotonic() + recipe.timeout
    census = asdict(Census())
    broken: dict[str, str] = {}
    unchecked: dict[str, str] = {}
    while left:
        orders = {"files": left, "devices": devices, "ran": ran, "framework": recipe.framework}
        notes, ending = _attempt(root, recipe, orders, deadline - time.monotonic())
        if "census" in notes:
            census = {**notes["census"], "failures": notes.get("failures", {})}
        elif ending.status is None:
            where = f", in {notes['importing']}" if notes.get("importing") else ""
            why = f"Collection timed out after {recipe.timeout:g} s{where}."
            unchecked = dict.fromkeys(left, why)
        elif notes.get("importing") in left:
            broken[notes["importing"]] = stated_error(ending)
            left.remove(notes["importing"])
            continue
        elif "while loading conftest" in ending.output:
            broken.update(dict.fromkeys(left, f"conftest.py: {stated_error(ending)}"))
        else:
            unchecked = dict.fromkeys(left, _why_no_census(ending))
        break
    census["broken"].update(broken)
    census["unchecked"].update(unchecked)
    return {**census, "present": present}


def _attempt(
    root: Path, recipe: Recipe, orders: dict[str, Any], seconds: float
) -> tuple[dict[str, Any], Ending]:
    with tempfile.TemporaryDirectory(prefix="census") as scratch:
        tree = Tree(root, recipe, Path(scratch), hide_gpus=True)
        given, journal = tree.scratch / "orders.json", tree.scratch / "journal.jsonl"
        given.write_text(json.dumps({**orders, "root": str(root), "journal": str(journal)}))
        journal.touch()
        argv = [tree.python, "-m", f"{PACKAGE}.census.collect", str(given)]
        ending = tree.run(argv, seconds, **_STEADY)
        notes: dict[str, Any] = {}
        for line in journal.read_text().split("\n")[:-1]:
            notes.update(json.loads(line))
        return notes, ending


def _why_no_census(ending: Ending) -> str:
    said = (line for line in reversed(ending.output.splitlines()) if "error:" in line.lower())
    return f"The test runner {ending} before it had collected: {next(said, ending.last_line)[:500]}"
