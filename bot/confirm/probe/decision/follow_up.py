"""What is worth finding out once the comparison has given its verdict."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from ..model import BLAMING, Conclusion, Run, Tally
from . import bisection
from .case import ExperimentState
from .evidence import Evidence

_CHEAP_SECONDS = 120
_REPRODUCTION_TRIES = 4
_DEVICE_SUFFIX = re.compile(r"(?<=_)(cuda|xpu|mps)(?![a-z])|(?<=\w)(CUDA|XPU|MPS)(?=::)")


def bisect(case: ExperimentState, conclusion: Conclusion) -> Run | Conclusion:
    request = case.request
    if conclusion.verdict not in BLAMING or not request.commits:
        return conclusion
    if len(request.commits) == 1:
        return replace(conclusion, culprit=request.head)
    line, test = (request.base, *request.commits), conclusion.tests[0]
    ours, untestable = _our_results(case, conclusion, line)
    passed, failed = Counter(request.passed_in_ci), Counter(request.failed_in_ci)
    ci = [Tally(passed[commit], failed[commit]) for commit in line]
    unlike = _unlike_head(case, conclusion, line)
    # A failure with other values, and with a pass after it, was another one's.
    cured = max((n for n, tally in enumerate(ours) if tally.passed and not tally.failed), default=0)
    for index in (each for each in unlike if each < cured):
        ours[index], ci[index] = Tally(ours[index].runs), Tally()
    step = bisection.step(ours, ci, untestable)
    if not isinstance(step, int) and step.last in unlike and not case.spent:
        step = _where_the_values_change(ours, unlike, untestable) or step
    if isinstance(step, int):
        if not case.spent:
            return Run("bisect", line[step], (test,), case.scope(test))
        step, reason = bisection.likeliest(ours, ci), f"Bisection stopped at {case.spent}."
    elif step.first < step.last:
        reason = "Bisection ends among commits that can't be tested."
    else:
        at, before = ours[step.last], ours[step.last - 1]
        parent = f"{before.passed}/{before.runs} pass"
        if not conclusion.base.runs:  # a run that lacks the test has counted as a pass
            parent = f"{before.failed or 'none'} of {before.runs} fail"
        reason = f"{at.failed}/{at.runs} runs fail at the culprit, and {parent} at its parent."
        return replace(conclusion, culprit=line[step.last], reasons=(*conclusion.reasons, reason))
    suspects = line[step.first : step.last + 1]
    return replace(conclusion, suspects=suspects, reasons=(*conclusion.reasons, reason))


def _unlike_head(case: ExperimentState, conclusion: Conclusion, line: tuple[str, ...]) -> set[int]:
    """The commits that fail with other values than head, if head's are the same at every run."""
    test = conclusion.tests[0]
    own = {each.headline for each in case.comparison(test).head.failures}
    if len(own) > 1 or conclusion.head.passed or conclusion.base.failed:
        return set()
    visited = {seen.run.commit for seen in case.seen("bisect")}
    return {
        index
        for index, commit in enumerate(line)
        if commit in visited and (failures := case.evidence(test, "bisect", commit).failures)
        if own.isdisjoint(each.headline for each in failures)
    }


def _where_the_values_change(
    ours: list[Tally], unlike: set[int], untestable: set[int]
) -> int | None:
    """A commit to run, as the test may have been mended there and then broken anew."""
    last = max(unlike)
    first_like_head = next((n for n in range(last + 1, len(ours)) if ours[n].failed), last)
    between = [
        n for n in range(last + 1, first_like_head) if n not in untestable and not ours[n].runs
    ]
    return between[len(between) // 2] if between else None


def _our_results(
    case: ExperimentState, conclusion: Conclusion, line: tuple[str, ...]
) -> tuple[list[Tally], set[int]]:
    """Each commit's counts, and the commits that can't be tested."""
    test = conclusion.tests[0]
    visited = {observation.run.commit for observation in case.seen("bisect")}
    new_test = not conclusion.base.runs  # then a commit that doesn't run the test is a good one
    tallies, untestable = [Tally()] * len(line), set()
    for index, commit in enumerate(line):
        if commit not in visited and 0 < index < len(line) - 1:
            continue
        found = [case.evidence(test, purpose, commit) for purpose in ("compare", "bisect")]
        good = sum(len(evidence.passes) + new_test * _not_run(evidence) for evidence in found)
        tallies[index] = Tally(good, sum(len(evidence.failures) for evidence in found))
        if not tallies[index].runs:
            untestable.add(index)
    return tallies, untestable


def _not_run(evidence: Evidence) -> int:
    return sum(result.status in ("absent", "skipped") for result in evidence.missed)


def check_former_ids(case: ExperimentState, conclusion: Conclusion) -> Run | Conclusion:
    """A new test that fails may be an old one, with other parameters or in another place."""
    request, failure = case.request, conclusion.failure
    if conclusion.verdict != "new-test-fails" or not failure:
        return conclusion
    function, has_parameters, _ = conclusion.tests[0].partition("[")
    former = (*([function] if has_parameters else []), *request.edited_tests)
    line = (request.base, *request.commits)
    parent = line[line.index(conclusion.culprit) - 1] if conclusion.culprit else request.base
    if former and not case.seen("former"):
        return Run("former", parent, former)
    for result in (result for seen in case.seen("former") for result in seen.results):
        if result.failing and (len(result.ids) > 1 or case.same(failure.headline, result.headline)):
            reason = (
                f"The base lacks the test, but {(*result.ids, result.test)[0]} already fails at "
                f"{parent[:7]}, and may be the same test under another id."
            )
            return replace(conclusion, verdict="inconclusive", culprit=None, reasons=(reason,))
    return conclusion


def try_cpu(case: ExperimentState, conclusion: Conclusion) -> Run | Conclusion:
    device, failure = conclusion.device, conclusion.failure
    # An Apple GPU can't be hidden from a process.
    if (
        conclusion.verdict not in BLAMING
        or not failure
        or not device
        or device.kind in ("cpu", "mps")
    ):
        return conclusion
    if min(seen.seconds for seen in case.seen("compare", case.request.head)) > _CHEAP_SECONDS:
        return conclusion
    if conclusion.head.passed:  # one pass of a flaky test would prove nothing
        return conclusion
    test = conclusion.tests[0]
    file, separator, name = test.partition("::")
    twin = file + separator + _DEVICE_SUFFIX.sub(lambda m: "cpu" if m[1] else "CPU", name)
    if not (tried := case.seen("cpu")):
        return Run("cpu", case.request.head, (twin,), case.scope(test))
    result = tried[0].result(twin)
    if result.failing and case.same(failure.headline, result.headline):
        return replace(conclusion, only_on_device=False)
    return replace(conclusion, only_on_device=True) if result.status == "passed" else conclusion


def reproduce(case: ExperimentState, conclusion: Conclusion) -> Run | Conclusion:
    """Run the plain command that a person would type, with none of the probe's help."""
    if conclusion.verdict in ("inconclusive", "needs-device") or not conclusion.tests:
        return conclusion
    test = conclusion.tests[0]
    if conclusion.as_job:  # those runs were of the script itself
        return replace(conclusion, reproduction=case.seen("compare", case.request.head)[0].command)
    head = case.comparison(test).head
    sample = (head.failures + head.passes)[0]
    name = sample.ids[0] if sample.ids else test
    tried = case.seen("reproduce")
    for observation in tried:
        result = observation.result(name)
        fails_alike = result.failing and case.same(sample.headline, result.headline)
        passes = result.status == "passed" and (conclusion.verdict == "flaky" or not sample.failing)
        if fails_alike or passes:
            return replace(conclusion, reproduction=observation.command)
    if len(tried) >= (_REPRODUCTION_TRIES if head.erratic else 1):
        return conclusion
    if conclusion.polluter:
        return Run("reproduce", case.request.head, (conclusion.polluter, name))
    return Run("reproduce", case.request.head, (name,), case.scope(test))
