"""From the guilty commit to the guilty hunks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..model import BLAMING, Conclusion, Observation, Run, Variant
from .case import ExperimentState
from .search import Positions, Untried, as_ranges, smallest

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
        return _search(case, conclusion, trial)
    except Untried as untried:
        if case.spent or (request.narrow != "yes" and len(tried) >= _MOST_UNASKED_RUNS):
            return _unnarrowed(case, conclusion, f"It stopped at {case.spent}.")
        variant = Variant(head=request.head, parent=parent, hunks=untried.positions)
        return Run("narrow", commit, (test,), case.scope(test), variant=variant)


def _is_wanted(case: ExperimentState) -> bool:
    request = case.request
    first_runs = case.seen("device")[:1] + case.seen("compare", request.head)[:1]
    is_cheap = sum(seen.seconds for seen in first_runs) <= _CHEAP_SECONDS
    return request.narrow == "yes" or (request.narrow == "if-cheap" and is_cheap)


def _search(
    case: ExperimentState, conclusion: Conclusion, trial: Callable[[Positions], Observation]
) -> Conclusion:
    test, none = conclusion.tests[0], trial(frozenset())
    every = frozenset(range(len(none.hunks)))

    # A set that doesn't build, or fails in another way, does neither.
    def fails(hunks: Positions) -> bool:
        return hunks == every or bool(case.weigh(test, [trial(hunks).result(test)]).failures)

    def passes_without(hunks: Positions) -> bool:
        evidence = case.weigh(test, [trial(every - hunks).result(test)])
        return bool(evidence.passes) or (
            not conclusion.base.runs and evidence.always("absent", "skipped")
        )

    if not (every and passes_without(every)):
        why = none.problem or "The test did not pass with no hunk applied."
        return _unnarrowed(case, conclusion, why)
    guilty = smallest(every, fails)
    is_sole = passes_without(guilty)
    # Half of an innocent rewrite can fail in the same way. Taking it out of head cures nothing.
    if not is_sole and not guilty & (cure := smallest(every, passes_without)):
        if not fails(cure):
            cure |= smallest(every - cure, lambda hunks: fails(hunks | cure))
        guilty = smallest(cure, fails)
        is_sole = passes_without(guilty)
    reasons = conclusion.reasons
    if len(every) > 1:
        some = f"1 of the {len(every)} hunks fails by itself"
        if len(guilty) > 1:
            some = f"{len(guilty)} of the {len(every)} hunks fail only together"
        rest = ", and the rest pass" if is_sole and guilty != every else ""
        if not is_sole and fails(every - guilty):
            rest = ", but so do the rest"
        reasons += (f"{some}{rest}.",)
    lines = tuple(dict.fromkeys(none.hunks[each] for each in sorted(guilty)))
    return replace(conclusion, lines=lines, reasons=reasons)


def _unnarrowed(case: ExperimentState, conclusion: Conclusion, why: str) -> Conclusion:
    if case.request.narrow != "yes":
        return conclusion
    return replace(conclusion, reasons=(*conclusion.reasons, f"Narrowing found no lines. {why}"))
