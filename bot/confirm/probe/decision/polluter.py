"""For a test that passes alone: the earlier test after which it fails."""

from __future__ import annotations

from dataclasses import replace

from ..model import Conclusion, Observation, Run
from .case import ExperimentState
from .search import Positions, Untried, as_ranges, smallest

_WITNESSES = 2  # failures after the same tests, as a plugin may shuffle them from run to run


def find_polluter(case: ExperimentState, conclusion: Conclusion) -> Run | Conclusion:
    is_steady = conclusion.head.failed > 1 and not conclusion.head.passed
    if not is_steady or (scope := case.scope(conclusion.tests[0])) not in ("file", "suite"):
        return conclusion
    test = conclusion.tests[0]

    def trials(earlier: Positions, count: int = 1) -> list[Observation]:
        found = [seen for seen in case.seen("polluter") if seen.run.after == as_ranges(earlier)]
        if len(found) < count:
            raise Untried(as_ranges(earlier))
        return found[:count]

    def fails(earlier: Positions, count: int = 1) -> bool:
        results = [seen.result(test) for seen in trials(earlier, count)]
        return len(case.weigh(test, results).failures) == count

    try:
        if fails(frozenset()):
            reason = "It fails with no test before it, once the suite's other files are imported."
            return _with(conclusion, reason) if scope == "suite" else conclusion
        earlier = smallest(frozenset(range(trials(frozenset())[0].earlier)), fails)
        names = {seen.ran_first for seen in trials(earlier, _WITNESSES)}
    except Untried as untried:
        return Run("polluter", case.request.head, (test,), scope, after=untried.positions)
    if len(names) > 1 or not (found := names.pop()) or not fails(earlier, _WITNESSES):
        return conclusion
    if len(found) > 1:
        return _with(conclusion, f"It fails only after all of these: {', '.join(found)}.")
    return replace(conclusion, polluter=found[0])


def _with(conclusion: Conclusion, reason: str) -> Conclusion:
    return replace(conclusion, reasons=(*conclusion.reasons, reason))
