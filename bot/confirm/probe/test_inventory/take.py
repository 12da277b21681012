"""Take a commit's inventory in a fresh process, and in another whenever a file kills that one."""

from __future__ import annotations

import json
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..frameworks.record import stated_error
from ..model import Recipe, Unusable
from ..process import ProcessExit
from ..tree import PACKAGE, Tree
from .model import Inventory
from .uncollected import read_uncollected

_STEADY = {
    "PYTHONHASHSEED": "0",  # ids that come from a set must be the same at both commits
    "PYTORCH_TESTING_DEVICE_ONLY_FOR": "",
    "PYTORCH_TESTING_DEVICE_EXCEPT_FOR": "",
}


def take_inventory(
    root: Path, recipe: Recipe, files: Sequence[str], devices: Sequence[str], ran: Sequence[str]
) -> dict[str, Any]:
    """An `Inventory` as JSON. Tests that `ran` before, and are skipped now, are tried unskipped."""
    present = [file for file in files if (root / file).is_file()]
    left, deadline = list(present), time.monotonic() + recipe.timeout
    inventory = asdict(Inventory())
    broken: dict[str, str] = {}
    unchecked: dict[str, str] = {}
    while left:
        orders = {"files": left, "devices": devices, "ran": ran, "framework": recipe.framework}
        try:
            notes, ending = _attempt(root, recipe, orders, deadline - time.monotonic())
        except Unusable as excess:
            unchecked = dict.fromkeys(left, str(excess))
            break
        if "inventory" in notes:
            inventory = {**notes["inventory"], "failures": notes.get("failures", {})}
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
            unchecked = dict.fromkeys(left, _why_no_inventory(ending))
        break
    inventory["broken"].update(broken)
    inventory["unchecked"].update(unchecked)
    inventory["present"] = present
    uncollected, parsed = read_uncollected(root, inventory)
    return {**inventory, "uncollected": list(map(asdict, uncollected)), "parsed": parsed}


def _attempt(
    root: Path, recipe: Recipe, orders: dict[str, Any], seconds: float
) -> tuple[dict[str, Any], ProcessExit]:
    with tempfile.TemporaryDirectory(prefix="inventory") as scratch:
        tree = Tree(root, recipe, Path(scratch), hide_gpus=True)
        given, journal = tree.scratch / "orders.json", tree.scratch / "journal.jsonl"
        given.write_text(json.dumps({**orders, "root": str(root), "journal": str(journal)}))
        journal.touch()
        argv = [tree.python, "-m", f"{PACKAGE}.test_inventory.collect", str(given)]
        ending = tree.run(argv, seconds, None, **_STEADY)
        notes: dict[str, Any] = {}
        for line in journal.read_text().split("\n")[:-1]:
            notes.update(json.loads(line))
        return notes, ending


def _why_no_inventory(ending: ProcessExit) -> str:
    said = (line for line in reversed(ending.output.splitlines()) if "error:" in line.lower())
    return f"The test runner {ending} before it had collected: {next(said, ending.last_line)[:500]}"
