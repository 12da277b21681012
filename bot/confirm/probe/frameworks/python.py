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
from ..process import Ending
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
_KEPT_CHARACTERS = 12_000


@dataclass
class _Record:
    """All that is known of a run, which takes a new process after each crash."""

    collected: dict[str, None] = field(default_factory=dict)
    outcomes: dict[str, Result] = field(default_factory=dict)

    def add(self, result: Result) -> None:
        known = self.outcomes.get(result.test, result)
        self.outcomes[result.test] = min(known, result, key=_gravity)


def run_tests(tree: Tree, run: Run) -> list[Result]:
    selectors = [select(test, tree.root, tree.recipe.directory) for test in run.tests]
    present = [selector for selector in selectors if selector.files or selector.name == SUITE]
    record, deadline = _Record(), time.monotonic() + tree.recipe.timeout
    while present and _attempt(tree, run, present, record, deadline - time.monotonic()):
        pass
    return [_summarise(selector, record, run) for selector in selectors]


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


def stated_error(ending: Ending) -> str:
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
    """Start one process. True if it crashed in a test, and left others to run."""
    orders, journal = tree.scratch / "orders.json", tree.scratch / "journal.jsonl"
    journal.write_text("")
    facts = {"root": str(tree.root), "journal": str(journal), "scope": run.scope}
    chosen = {"selectors": [asdict(s) for s in selectors], "done": list(record.outcomes)}
    orders.write_text(json.dumps({**facts, **chosen}))
    ending = tree.run(_command(tree, selectors), seconds, **{ORDERS: str(orders)})
    entries = [json.loads(line) for line in journal.read_text().split("\n")[:-1]]
    _read(entries, record)
    steps = [entry for entry in entries if entry["event"] not in ("outcome", "foreign")]
    if not steps and not any(result.failing for result in record.outcomes.values()):
        _failed_to_start(tree, selectors, record, ending)
    elif steps and steps[-1]["event"] == "importing" and steps[-1]["id"] not in record.outcomes:
        record.add(replace(_death(tree, steps[-1]["id"], ending), status="uncollected"))
    elif steps and steps[-1]["event"] == "started":
        if ending.status is not None or _took_most_of_the_time(steps):
            record.add(_death(tree, steps[-1]["id"], ending))
        crashes = sum(result.status == "crashed" for result in record.outcomes.values())
        more = not record.collected.keys() <= record.outcomes.keys()
        return ending.status is not None and more and crashes < MAX_TESTS
    elif steps and steps[-1]["event"] == "finished" and (ending.status or 0) < 0:
        # It died on its way out, as when a test has corrupted the heap.
        record.add(_death(tree, steps[-2]["id"], ending))
    return False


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
            record.collected.update(dict.fromkeys(entry["ids"]))
        elif entry["event"] == "outcome":
            record.add(Result(entry["id"], entry["status"], entry["headline"], entry["output"]))


def _failed_to_start(
    tree: Tree, selectors: list[Selector], record: _Record, ending: Ending
) -> None:
    """A conftest.py that can't be imported is the commit's doing. Anything else is not."""
    if "while loading conftest" not in ending.output:
        detail = next((line for line in ending.output.splitlines() if "error:" in line), "")
        raise Unusable(f"The test runner {ending} before it began: {detail or ending.last_line}")
    for file in {file for selector in selectors for file in selector.files or (".",)}:
        record.add(replace(_death(tree, file, ending), status="uncollected"))


def _took_most_of_the_time(steps: list[dict[str, Any]]) -> bool:
    """Tell a test that hangs from one that merely was running when a long run's time ran out."""
    first = next(step for step in steps if step["event"] == "started")
    return bool(time.time() - steps[-1]["at"] > steps[-1]["at"] - first["at"])


def _death(tree: Tree, test_id: str, ending: Ending) -> Result:
    if ending.status is None:
        return hung(test_id, tree.recipe.timeout, ending)
    start = max(0, ending.output.rfind("Fatal Python error") - 2000)
    output = ending.output[start:] if start else ending.output[-_KEPT_CHARACTERS:]
    return Result(test_id, "crashed", stated_error(ending), output[:_KEPT_CHARACTERS])


def hung(test: str, seconds: float, ending: Ending) -> Result:
    return Result(test, "hung", f"Timed out after {seconds:g} s", ending.output[-_KEPT_CHARACTERS:])


def _summarise(selector: Selector, record: _Record, run: Run) -> Result:
    whole_files = [
        r for test, r in record.outcomes.items() if "::" not in test and selector.covers(test)
    ]
    tests = [
        test
        for test in {**record.collected, **record.outcomes}
        if "::" in test and selector.matches(test)
    ]
    missing: Status = "passed" if run.scope == "import" else "unfinished"
    why = "" if run.scope == "import" else "the run ended before the test did"
    results = whole_files + [record.outcomes.get(t) or Result(t, missing, why) for t in tests]
    if not results:
        return Result(selector.name, "absent", matched=0)
    gravest = min(results, key=_gravity)
    ids = [result.test for result in results if result.failing or len(results) == 1]
    headline = gravest.headline
    if gravest.status in ("passed", "skipped"):
        skips = dict.fromkeys(result.headline for result in results if result.status == "skipped")
        headline = "; ".join(skips)[:500]
    return Result(
        selector.name,
        gravest.status,
        headline,
        gravest.output,
        tuple(ids[:MAX_TESTS]),
        len(results),
    )


def _gravity(result: Result) -> int:
    return _GRAVITY.index(result.status)
