"""Run pytest or unittest in a fresh process, and make results of its journal."""

from __future__ import annotations

import json
import os
import re
import time
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..model import MAX_TESTS, SUITE, Result, Run, Status
from ..names import Selector, select
from ..process import ProcessExit
from ..tree import PACKAGE, Tree, Unusable
from .journal import ORDERS

_GRAVITY: tuple[Status, ...] = (
    "uncollected",
    "crashed",
    "hung",
    "failed",
    "unfinished",
    "passed",
    "skipped",
)
_CUT_SHORT = Result("", "unfinished", "the run ended before the test did")
_KEPT_CHARACTERS = 12_000


@dataclass
class _Record:
    """All that is known of a run, which takes a new process after each crash."""

    collected: list[str] | None = None  # None until collection has ended
    outcomes: dict[str, Result] = field(default_factory=dict)

    def add(self, result: Result) -> None:
        known = self.outcomes.get(result.test, result)
        self.outcomes[result.test] = min(known, result, key=_gravity)


def run_tests(tree: Tree, run: Run) -> list[Result]:
    selectors = [select(test, tree.root, tree.recipe.directory) for test in run.tests]
    present = [selector for selector in selectors if selector.files or selector.name == SUITE]
    record, deadline = _Record(), time.monotonic() + tree.recipe.timeout
    for _ in range(MAX_TESTS if present else 0):
        if not _attempt(tree, run, present, record, deadline - time.monotonic()):
            break
    results = [_summarise(selector, record, run) for selector in selectors]
    if any(result.status == "absent" for result in results) and not _has_pytest(tree):
        why = "looked with unittest, not pytest"
        return [replace(r, headline=why) if r.status == "absent" else r for r in results]
    return results


def plain_command(tree: Tree, run: Run) -> list[str]:
    """The command for a person to type, less the name of the interpreter."""
    selector = select(run.tests[0], tree.root, tree.recipe.directory)
    files = _arguments(tree, [selector])
    parts = selector.parts if run.scope == "alone" else ()
    if _has_pytest(tree):
        only_import = ["--collect-only", "-q"] if run.scope == "import" else []
        return ["-m", "pytest", *only_import, *("::".join([file, *parts]) for file in files)]
    modules = (file.removesuffix(".py").replace("/", ".") for file in files)
    return ["-m", "unittest", *(".".join([module, *parts]) for module in modules)]


def stated_error(ending: ProcessExit) -> str:
    """The line of a Python process's output that says why it failed."""
    for pattern in (
        r"^Fatal Python error: .*",
        r"^(?:E +)?([\w.]*(?:Error|Exception)\b.*|assert .*)",
    ):
        if found := list(re.finditer(pattern, ending.output, re.MULTILINE)):
            return found[-1][found[-1].lastindex or 0][:500]
    return f"The test process {ending}"


def _attempt(
    tree: Tree, run: Run, selectors: list[Selector], record: _Record, seconds: float
) -> bool:
    """Start one process. True if a test put an end to it, and left others to run."""
    orders, journal = tree.scratch / "orders.json", tree.scratch / "journal.jsonl"
    journal.write_text("")
    facts = {"root": str(tree.root), "journal": str(journal), "scope": run.scope}
    chosen = {"selectors": [asdict(s) for s in selectors], "done": list(record.outcomes)}
    orders.write_text(json.dumps({**facts, **chosen}))
    ending = tree.run(_command(tree, selectors), seconds, **{ORDERS: str(orders)})
    entries = [json.loads(line) for line in journal.read_text().split("\n")[:-1]]
    _read(entries, record)
    steps = [entry for entry in entries if entry["event"] not in ("outcome", "foreign")]
    if not steps and not record.outcomes:
        _failed_to_start(tree, selectors, record, ending)
        return False
    spoilt = any(step["event"] == "spoilt" for step in steps)
    if victim := None if spoilt else _victim(steps, record, ending):
        record.add(_death(tree, victim, ending))
    left = set(record.collected or ()) - set(record.outcomes)
    return bool((spoilt or victim) and left) and ending.status is not None


def _victim(steps: list[dict[str, Any]], record: _Record, ending: ProcessExit) -> str | None:
    """The test or file that was under way, if the process did not end as it should."""
    named = [step for step in steps if step["event"] in ("importing", "started")]
    if not named or steps[-1]["event"] == "collected":
        return None
    last, between_tests = named[-1], steps[-1]["event"] == "finished"
    if last["event"] == "importing":
        return None if last["id"] in record.outcomes else str(last["id"])
    if ending.status is None:
        # A test that hangs takes most of the time. Any other was just running when time ran out.
        first = next(step for step in named if step["event"] == "started")
        return str(last["id"]) if time.time() - last["at"] > last["at"] - first["at"] else None
    # A signal after the last test is that test's too, as when it has corrupted the heap.
    return None if between_tests and ending.status >= 0 else str(last["id"])


def _command(tree: Tree, selectors: list[Selector]) -> list[str]:
    files = _arguments(tree, selectors)
    if not _has_pytest(tree):
        return [tree.python, "-m", f"{PACKAGE}.frameworks.unittest_main", *files]
    plugin = ["-p", f"{PACKAGE}.frameworks.pytest_plugin", "--continue-on-collection-errors"]
    options = ["-q", "--color=no", "-o", f"cache_dir={tree.scratch / 'pytest-cache'}"]
    return [tree.python, "-m", "pytest", *plugin, *options, *files]


def _arguments(tree: Tree, selectors: list[Selector]) -> list[str]:
    paths = (os.path.relpath(tree.root / f, tree.cwd) for s in selectors for f in s.files)
    return [f"./{path}" if path.startswith(("-", "@")) else path for path in dict.fromkeys(paths)]


def _has_pytest(tree: Tree) -> bool:
    if tree.recipe.framework:
        return tree.recipe.framework == "pytest"
    check = "import importlib.util as u; raise SystemExit(0 if u.find_spec('pytest') else 3)"
    return tree.run([tree.python, "-c", check], 60).status != 3


def _read(entries: list[dict[str, Any]], record: _Record) -> None:
    for entry in entries:
        if entry["event"] == "foreign":
            raise Unusable(f"The tests imported {entry['file']} instead of the commit's own copy.")
        if entry["event"] == "collected":
            record.collected = entry["ids"]
        elif entry["event"] == "outcome":
            record.add(Result(entry["id"], entry["status"], entry["headline"], entry["output"]))


def _failed_to_start(
    tree: Tree, selectors: list[Selector], record: _Record, ending: ProcessExit
) -> None:
    """A conftest.py that can't be imported is the commit's doing. Anything else is not."""
    if "while loading conftest" not in ending.output:
        errors = (f": {line}" for line in ending.output.splitlines() if "error:" in line)
        raise Unusable(f"The test runner {ending} before it began{next(errors, ending.last_words)}")
    for file in {file for selector in selectors for file in selector.files or (".",)}:
        record.add(_death(tree, file, ending))


def _death(tree: Tree, test_id: str, ending: ProcessExit) -> Result:
    if ending.status is None:
        result = hung(test_id, tree.recipe.timeout, ending)
    else:
        fatal = ending.output.rfind("Fatal Python error")
        start = max(0, fatal - 2000) if fatal >= 0 else -_KEPT_CHARACTERS
        output = ending.output[start:][:_KEPT_CHARACTERS]
        result = Result(test_id, "crashed", stated_error(ending), output)
    return result if "::" in test_id else replace(result, status="uncollected")


def hung(test: str, seconds: float, ending: ProcessExit) -> Result:
    return Result(test, "hung", f"Timed out after {seconds:g} s", ending.output[-_KEPT_CHARACTERS:])


def _summarise(selector: Selector, record: _Record, run: Run) -> Result:
    files = [test for test in record.outcomes if "::" not in test and selector.covers(test)]
    tests = selector.pick(dict.fromkeys([*(record.collected or ()), *record.outcomes]))
    not_run = Result("", "passed") if run.scope == "import" else _CUT_SHORT
    results = [record.outcomes.get(test) or replace(not_run, test=test) for test in files + tests]
    if not results:
        looked = record.collected is not None or not (selector.files or selector.name == SUITE)
        return replace(Result("", "absent") if looked else _CUT_SHORT, test=selector.name)
    gravest = min(results, key=_gravity)
    skips = dict.fromkeys(result.headline for result in results if result.status == "skipped")
    return replace(
        gravest,
        test=selector.name,
        headline="; ".join(skips)[:500]
        if gravest.status in ("passed", "skipped")
        else gravest.headline,
        ids=tuple(r.test for r in results if r.failing or len(results) == 1)[:MAX_TESTS],
        matched=len(results),
        is_file=not selector.parts,
    )


def _gravity(result: Result) -> int:
    return _GRAVITY.index(result.status)
