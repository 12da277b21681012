"""From the guilty commit to the guilty hunks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..model import BLAMING, Conclusion, Observation, Result, Run, Variant
from .case import ExperimentState
from .renames import name_at
from .search import Positions, Untried, as_ranges, isolate, smallest

_CHEAP_SECONDS = 60  # to build a commit and run the test once
_MOST_UNASKED_RUNS = 40


def narrow(case: ExperimentState, conclusion: Conclusion) -> Run | Conclusion:
    request = case.request
    if conclusion.verdict not in BLAMING or not _is_wanted(case):
        return conclusion
    if conclusion.head.passed or conclusion.base.failed:
        return _unnarrowed(case, conclusion, "One run of a test that is not steady proves nothing.")
    line, test = (request.base, *request.commits), conclusion.tests[0]
    commit = conclusion.culprit or (conclusion.suspects or (request.head,))[-1]
    first = conclusion.culprit or (conclusion.suspects or (None,))[0]
    parent = line[line.index(first) - 1] if first else request.base
    tried = {seen.run.variant.hunks: seen for seen in case.seen("narrow")}

    def trial(hunks: Positions) -> Observation:
        if (ranges := as_ranges(hunks)) not in tried:
            raise Untried(ranges)
        return tried[ranges]

    try:
        return _Search(case, conclusion, trial).conclude()
    except Untried as untried:
        if case.spent or (request.narrow != "yes" and len(tried) >= _MOST_UNASKED_RUNS):
            return _unnarrowed(case, conclusion, f"It stopped at {case.spent}.")
        variant = Variant(head=request.head, parent=parent, hunks=untried.positions)
        names = tuple(dict.fromkeys((test, name_at(request, parent, test))))
        return Run("narrow", commit, names, case.scope(test), variant=variant)


def _is_wanted(case: ExperimentState) -> bool:
    request = case.request
    first_runs = case.seen("device")[:1] + case.seen("compare", request.head)[:1]
    is_cheap = sum(seen.seconds for seen in first_runs) <= _CHEAP_SECONDS
    return request.narrow == "yes" or (request.narrow == "if-cheap" and is_cheap)


@dataclass(frozen=True)
class _Search:
    case: ExperimentState
    conclusion: Conclusion
    trial: Callable[[Positions], Observation]

    def conclude(self) -> Conclusion:
        none = self.trial(frozenset())
        every = frozenset(range(len(none.hunks)))
        if not every or self.fails(frozenset()) is not False:
            why = none.problem or "The test did not pass with no hunk applied."
            return _unnarrowed(self.case, self.conclusion, why)
        guilty, reasons = self._guilty(every, none.groups or sorted(every)), self.conclusion.reasons
        if len(every) > 1:
            how = "fails by itself" if len(guilty) == 1 else "fail only together"
            rest = None if guilty == every else self.fails(every - guilty)
            others = {None: "", True: ", but so do the rest", False: ", and the rest pass"}[rest]
            test, *more = self.conclusion.tests
            scope = f"For {test}, " if more else ""
            reasons += (f"{scope}{len(guilty)} of the {len(every)} hunks {how}{others}.",)
        lines = tuple(dict.fromkeys(none.hunks[each] for each in sorted(guilty)))
        return replace(self.conclusion, lines=lines, reasons=reasons)

    def _guilty(self, every: Positions, groups: Sequence[int]) -> Positions:
        """Half of an innocent rewrite can fail in the same way, but head fails without it too."""
        guilty = isolate(groups, self.fails)
        if self.fails(every - guilty) is False:
            return guilty
        if self._headline:
            guilty = isolate(groups, self.fails_exactly)
            if (rest := self.fails(every - guilty)) is None:
                return guilty
            if not rest:  # some of these may only have given the failure its values
                cure = smallest(guilty, lambda hunks: self.fails(every - hunks) is False)
                return cure if self.fails(cure) else guilty
        cure = smallest(every, lambda hunks: self.fails(every - hunks) is False)
        if not self.fails(cure):
            return cure | smallest(every - cure, lambda hunks: bool(self.fails(hunks | cure)))
        return guilty if guilty <= cure else smallest(cure, lambda hunks: bool(self.fails(hunks)))

    def fails(self, hunks: Positions) -> bool | None:
        """None for a set that doesn't build, or fails in another way."""
        evidence = self.case.weigh(self.conclusion.tests[0], [self._result(hunks)])
        is_new = not self.conclusion.base.runs and evidence.always("absent", "skipped")
        return True if evidence.failures else False if evidence.passes or is_new else None

    def fails_exactly(self, hunks: Positions) -> bool | None:
        """None also for a set that fails with other values than head."""
        fails = self.fails(hunks)
        return None if fails and self._result(hunks).headline != self._headline else fails

    def _result(self, hunks: Positions) -> Result:
        is_head = hunks and len(hunks) == len(self.trial(frozenset()).hunks)
        failure = self.conclusion.failure
        if is_head and failure:
            return failure
        seen = self.trial(hunks)  # under the old name or the new, if the change renames it
        return min(map(seen.result, seen.run.tests), key=lambda each: each.status == "absent")

    @property
    def _headline(self) -> str | None:
        """Head's, if it is the same to the letter at every run."""
        failures = self.case.comparison(self.conclusion.tests[0]).head.failures
        headlines = {each.headline for each in failures}
        return headlines.pop() if len(headlines) == 1 else None


def _unnarrowed(case: ExperimentState, conclusion: Conclusion, why: str) -> Conclusion:
    if case.request.narrow != "yes":
        return conclusion
    return replace(conclusion, reasons=(*conclusion.reasons, f"Narrowing found no lines. {why}"))
