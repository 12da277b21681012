"""Our end of the journal: the orders for test processes, and the results of what they wrote."""

from __future__ import annotations

import json
import re
import time
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..model import MAX_TESTS, SUITE, Observation, Result, Run, Status, Unusable
from ..names import Selector
from ..process import ProcessExit
from ..tree import Tree
from .journal import ORDERS

Entry = dict[str, Any]

DESELECTED = "deselected by the project's options"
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
class Record:
    """All that is known of a run, which may take several processes."""

    tree: Tree
    run: Run
    collected: list[str] | None = None  # None until a collection has ended
    outcomes: dict[str, Result] = field(default_factory=dict)
    deselected: set[str] = field(default_factory=set)
    parameters: dict[str, str] = field(default_factory=dict)
    earlier: int = 0
    ran_first: tuple[str, ...] = ()

    def give_orders(self, selectors: list[Selector]) -> dict[str, str]:
        """Returns the variable by which a test process finds them."""
        orders, journal = (self.tree.scratch / name for name in ("orders.json", "journal.jsonl"))
        journal.write_text("")
        places = {"root": str(self.tree.root), "journal": str(journal)}
        chosen = {"selectors": [asdict(each) for each in selectors], "done": list(self.outcomes)}
        orders.write_text(json.dumps({**places, **chosen, "run": asdict(self.run)}))
        return {ORDERS: str(orders)}

    def read(self) -> list[Entry]:
        """Take in what has been written since the orders were given, and return it."""
        lines = (self.tree.scratch / "journal.jsonl").read_text().split("\n")[:-1]
        entries = [json.loads(line) for line in lines]
        for entry in entries:
            self._take_in(entry)
        return entries

    def _take_in(self, entry: Entry) -> None:
        event = entry["event"]
        if event == "foreign":
            raise Unusable(f"The tests imported {entry['file']} instead of the commit's own copy.")
        if event == "collected":
            self.collected = list(dict.fromkeys([*(self.collected or ()), *entry["ids"]]))
            self.parameters.update(entry["parameters"])
            if entry["ids"]:
                self.earlier, self.ran_first = entry["earlier"], tuple(entry["ran_first"])
        elif event == "deselected":
            self.deselected.update(entry["ids"])
        elif event == "outcome":
            self.add(Result(entry["id"], entry["status"], entry["headline"], entry["output"]))

    def add(self, result: Result) -> None:
        known = self.outcomes.setdefault(result.test, result)
        if known.failing and result.failing and known.headline != result.headline:
            # Each rank may have its own error, and CI's log may lead with any of them.
            output = f"{known.output}\n{result.output}"[: 2 * _KEPT_CHARACTERS]
            known = replace(known, output=output)
        self.outcomes[result.test] = min(known, result, key=_gravity)

    def add_death(self, test_id: str, ending: ProcessExit) -> None:
        if ending.status is None:
            result = hung(test_id, self.tree.recipe.timeout, ending)
        else:
            fatal = ending.output.rfind("Fatal Python error")
            start = max(0, fatal - 2000) if fatal >= 0 else -_KEPT_CHARACTERS
            output = ending.output[start:][:_KEPT_CHARACTERS]
            result = Result(test_id, "crashed", stated_error(ending), output)
        self.add(result if "::" in test_id else replace(result, status="uncollected"))

    def victim(self, entries: list[Entry], ending: ProcessExit) -> str | None:
        """The test or file that was under way, if one process did not end as it should."""
        steps = [
            e for e in entries if e["event"] in ("importing", "collected", "started", "finished")
        ]
        named = [step for step in steps if step["event"] in ("importing", "started")]
        if not named or steps[-1]["event"] == "collected":
            return None
        last, between_tests = named[-1], steps[-1]["event"] == "finished"
        if last["event"] == "importing":
            return None if last["id"] in self.outcomes else str(last["id"])
        if ending.status is None:
            # A test that hangs takes most of the time. Any other was just running at the end.
            first = next(step for step in named if step["event"] == "started")
            return str(last["id"]) if time.time() - last["at"] > last["at"] - first["at"] else None
        # A signal after the last test is that test's too, as when it has corrupted the heap.
        return None if between_tests and ending.status >= 0 else str(last["id"])

    def observation(self, results: list[Result]) -> Observation:
        return Observation(
            self.run, results=tuple(results), earlier=self.earlier, ran_first=self.ran_first
        )

    def result(self, selector: Selector) -> Result:
        known = {**dict.fromkeys(self.collected or ()), **self.outcomes}
        files = [test for test in self.outcomes if "::" not in test and selector.covers(test)]
        tests = selector.pick({**known, **dict.fromkeys(sorted(self.deselected))})
        results = [self._outcome(test, is_chosen=test in known) for test in files + tests]
        if not results:
            return replace(self._nothing(selector), test=selector.name)
        gravest = min(results, key=_gravity)
        skips = dict.fromkeys(result.headline for result in results if result.status == "skipped")
        is_quiet = gravest.status in ("passed", "skipped")
        return replace(
            gravest,
            test=selector.name,
            headline="; ".join(skips)[:500] if is_quiet else gravest.headline,
            ids=tuple(r.test for r in results if r.failing or len(results) == 1)[:MAX_TESTS],
            matched=len(results),
            skipped=sum(result.status == "skipped" for result in results),
            is_file=not selector.parts,
            parameters=self.parameters.get(gravest.test, "") if len(results) == 1 else "",
        )

    def _outcome(self, test: str, is_chosen: bool) -> Result:
        if not is_chosen:
            return Result(test, "skipped", DESELECTED)
        not_run = Result("", "passed") if self.run.scope == "import" else _CUT_SHORT
        return self.outcomes.get(test) or replace(not_run, test=test)

    def _nothing(self, selector: Selector) -> Result:
        if self.collected is None and (selector.files or selector.name == SUITE):
            return _CUT_SHORT
        is_imported = self.run.scope == "import" and selector.files  # as a script with no test is
        return Result("", "passed" if is_imported else "absent")


def stated_error(ending: ProcessExit) -> str:
    """The line of a Python process's output that says why it failed."""
    for pattern in (
        r"^Fatal Python error: .*",
        r"^(?:E +)?([\w.]*(?:Error|Exception)\b.*|assert .*)",
    ):
        if found := list(re.finditer(pattern, ending.output, re.MULTILINE)):
            return found[-1][found[-1].lastindex or 0][:500]
    return f"The test process {ending}"


def hung(test: str, seconds: float, ending: ProcessExit) -> Result:
    return Result(test, "hung", f"Timed out after {seconds:g} s", ending.output[-_KEPT_CHARACTERS:])


def _gravity(result: Result) -> int:
    return _GRAVITY.index(result.status)
