"""A request with its observations, and the questions that the plan asks of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..model import MAX_TESTS, SUITE, Device, Observation, Purpose, Request, Result, Scope
from .comparison import Comparison
from .evidence import Evidence, SameFailure


@dataclass(frozen=True)
class ExperimentState:
    request: Request
    observations: Sequence[Observation]
    same: SameFailure
    all_runs: Sequence[Observation]  # with those of other ways and environments, for the caps

    def seen(self, purpose: Purpose, commit: str | None = None) -> list[Observation]:
        return self._index.get((purpose, commit), [])

    @cached_property
    def _index(self) -> dict[tuple[Purpose, str | None], list[Observation]]:
        index: dict[tuple[Purpose, str | None], list[Observation]] = {}
        for observation in self.observations:
            for commit in (None, observation.run.commit):
                index.setdefault((observation.run.purpose, commit), []).append(observation)
        return index

    @property
    def device(self) -> Device | None:
        return next((observation.device for observation in self.seen("device")), None)

    @property
    def spent(self) -> str | None:
        """The cap that has been reached, if any."""
        if sum(seen.run.purpose != "device" for seen in self.all_runs) >= self.request.max_runs:
            return f"the cap of {self.request.max_runs} runs"
        if sum(seen.seconds for seen in self.all_runs) >= self.request.max_seconds:
            return f"the deadline of {self.request.max_seconds / 60:g} minutes"
        return None

    @cached_property
    def tests(self) -> tuple[str, ...]:
        """What to compare. A file or a suite gives way to the tests that fail in it, so that an
        old failure can't hide a new one."""
        names = self.request.tests or (SUITE,)
        narrowed = (test for name in names for test in self._failing_within(name) or (name,))
        return tuple(dict.fromkeys(narrowed))[:MAX_TESTS]

    def _failing_within(self, name: str) -> tuple[str, ...]:
        runs = self.seen("discover") + self.seen("compare", self.request.head)
        results = (observation.result(name) for observation in runs)
        groups = (result for result in results if result.matched > 1 or name == SUITE)
        return next((group.ids for group in groups if group.failing), ())

    def results(self, test: str, purpose: Purpose, commit: str, scope: Scope) -> list[Result]:
        scopes = ("alone", "import") if scope in ("alone", "import") else (scope,)
        return [
            observation.result(test)
            for observation in self.seen(purpose, commit)
            if test in observation.run.tests and observation.run.scope in scopes
        ]

    def scope(self, test: str) -> Scope:
        """The least that must run to see this test fail."""
        head = self.request.head
        if any(map(self.is_expected, self.results(test, "compare", head, "file"))):
            return "file"
        in_suite = self.results(test, "compare", head, "suite")
        if any(self.is_expected(each) and each.status != "uncollected" for each in in_suite):
            return "suite"
        for first in self.results(test, "compare", head, "alone")[:1]:
            if first.is_file and first.status == "uncollected" and self.is_expected(first):
                return "import"
        return "alone"

    def is_expected(self, result: Result) -> bool:
        wanted = self.request.headlines.get(result.test, self.request.headline)
        return result.failing and (not wanted or self.same(wanted, result.headline))

    def comparison(self, test: str) -> Comparison:
        base = self.evidence(test, "compare", self.request.base)
        head = self.evidence(test, "compare", self.request.head)
        return Comparison(test, base, head, expected=bool(self.request.headline))

    def evidence(self, test: str, purpose: Purpose, commit: str) -> Evidence:
        return self.weigh(test, self.results(test, purpose, commit, self.scope(test)))

    def weigh(self, test: str, results: list[Result]) -> Evidence:
        """Sort one commit's results by what they say of the failure in question."""
        scope = self.scope(test)
        at_head = self.results(test, "compare", self.request.head, scope)
        if scope == "import":  # the file's tests may have run too, but only its import is at issue
            results = [replace(r, status="passed") if r.status == "failed" else r for r in results]
        if _is_another_case(results, at_head):
            results = [Result(test, "absent", "there, that id means other parameters")] * len(
                results
            )
        if self.request.headline:
            return Evidence.sort(results, self.is_expected)
        # With no log to go by, the failure in question is whatever head does.
        known = {result.headline for result in at_head if result.failing}
        return Evidence.sort(results, lambda result: self._is_among(known, result.headline))

    def _is_among(self, known: set[str], headline: str) -> bool:
        return not known or headline in known or any(self.same(each, headline) for each in known)


def _is_another_case(results: list[Result], at_head: list[Result]) -> bool:
    """Whether cases have been added, removed or put in another order, and this id has moved.

    Parameters that differ from run to run, as random ones do, tell nothing.
    """
    here, there = ({each.parameters for each in side} - {""} for side in (results, at_head))
    if not len(here) == len(there) == 1 or any(len(e.split()) != 3 for e in here | there):
        return False
    own, count, of_all = (a == b for a, b in zip(here.pop().split(), there.pop().split()))
    return not own and (of_all or not count)
