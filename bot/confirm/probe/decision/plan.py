"""The whole experiment as one pure function: check the device, compare, then follow up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from ..model import BLAMING, MAX_TESTS, SUITE, Conclusion, Observation, Request, Run, Verdict
from . import environment
from .as_job import unless_it_differed, uses_script, with_logged_error
from .case import ExperimentState
from .comparison import PATIENCE, Comparison, Judgement, names_accelerator
from .evidence import SameFailure
from .follow_up import bisect, check_former_ids, reproduce, try_cpu
from .narrowing import narrow
from .polluter import find_polluter
from .renames import as_named_at_head, as_named_then

_SUITE_SECONDS = 60  # a green suite is repeated for this long, in case it holds a flaky test


def decide(
    request: Request, observations: Sequence[Observation], same: SameFailure
) -> Run | Conclusion:
    """The next run, or the conclusion if these observations are enough."""

    def compare(request: Request, some: Sequence[Observation]) -> Run | Conclusion:
        case = ExperimentState(request, some, same, observations)
        return _with_heads_tests(case) if request.keep_tests else _in_one_environment(case)

    if request.base_python:
        return environment.by_runs(request, observations, compare)
    step = compare(request, observations)
    if isinstance(step, Run):
        return step
    return environment.by_logs(request, step, observations[0].packages if observations else {})


def _with_heads_tests(case: ExperimentState) -> Run | Conclusion:
    """A base that fails them is not known to be broken: the fault may lie in those very files."""
    request = case.request
    own = [seen for seen in case.observations if not seen.run.variant.keep_tests]
    at_head = [e for e in own if e.run.commit == request.head and not e.run.variant.parent]
    kept = [seen for seen in case.observations if seen.run.variant.keep_tests]
    step = _in_one_environment(replace(case, observations=[*at_head, *kept]))
    if isinstance(step, Run) or step.verdict in BLAMING or not step.base.failed:
        return step
    as_it_is = replace(case, request=replace(request, keep_tests=False), observations=own)
    plain = _in_one_environment(as_it_is)
    if isinstance(plain, Run) or plain.verdict == "regression":
        return plain
    return replace(step, reasons=(*step.reasons, "The base ran with head's test files."))


def _as_read(case: ExperimentState) -> ExperimentState:
    """With the logged error as a whole step's headline, and each test under its name at head."""
    request = case.request
    if request.script:
        case = replace(case, observations=[with_logged_error(case, e) for e in case.observations])
    if request.renames:
        renamed = [as_named_at_head(request, seen, case.tests) for seen in case.observations]
        case = replace(case, observations=renamed)
    return case


def as_compared(case: ExperimentState) -> tuple[ExperimentState, bool]:
    """The runs that count, and whether they go through the job's script."""
    case = _as_read(case)
    as_job = uses_script(case)
    that_way = [e for e in case.observations if e.run.as_job == as_job or e.run.purpose == "device"]
    return replace(case, observations=that_way), as_job


def _in_one_environment(case: ExperimentState) -> Run | Conclusion:
    request = case.request
    that_way, as_job = as_compared(case)
    step = _next_step(that_way, as_job)
    if isinstance(step, Conclusion):
        return unless_it_differed(_as_read(case), step)
    if request.keep_tests and (step.commit != request.head or step.variant.parent):
        step = replace(step, variant=replace(step.variant, head=request.head, keep_tests=True))
    return as_named_then(request, replace(step, as_job=as_job and step.purpose != "device"))


def _next_step(case: ExperimentState, as_job: bool) -> Run | Conclusion:
    step = _check_device(case) or _discover(case) or _compare(case)
    if isinstance(step, Run):
        if not case.spent:
            return step
        step = _conclude(case, {}, Judgement("inconclusive", f"Stopped at {case.spent}."))
    # A device that ran no test is not named, lest it be taken for the one that was asked for.
    has_run = len(case.observations) > 1
    conclusion = replace(step, device=case.device, as_job=as_job) if has_run else step
    for follow_up in (bisect, check_former_ids, find_polluter, try_cpu, reproduce, narrow):
        step = follow_up(case, conclusion)
        if isinstance(step, Conclusion):
            conclusion = step
        elif not case.spent:
            return step
    return conclusion


def _check_device(case: ExperimentState) -> Run | Conclusion | None:
    request, checks = case.request, case.seen("device")
    if not checks:
        return Run("device", request.head)
    if checks[0].problem or not case.device:
        reason = checks[0].problem or "The runner did not report its device."
        return Conclusion("inconclusive", (reason,), request.tests)
    if request.device not in (None, case.device.kind):
        reason = (
            f"No test was run: this needs {request.device}, and all there is here is {case.device}."
        )
        return Conclusion("needs-device", (reason,), request.tests)
    return None


def _discover(case: ExperimentState) -> Run | Conclusion | None:
    if case.tests != (SUITE,):
        return None
    runs = case.seen("discover")
    if runs and (last := runs[-1].result(SUITE)).status != "passed":
        needs_device = last.status == "skipped" and names_accelerator(last.headline)
        reason = f"No test ran to its end at head: {last.headline or 'none was found'}"
        return Conclusion("needs-device" if needs_device else "inconclusive", (reason,))
    if len(runs) < PATIENCE / 2 and sum(run.seconds for run in runs) < _SUITE_SECONDS:
        return Run("discover", case.request.head, (SUITE,))
    reason = f"Nothing failed in {len(runs)} run(s) of the suite at head."
    if gap := hardware_gap(case, runs[-1].result(SUITE).headline):
        return Conclusion("needs-device", (reason, gap))
    return Conclusion("not-reproduced", (reason,))


def _compare(case: ExperimentState) -> Run | Conclusion:
    comparisons = [case.comparison(test) for test in case.tests]
    erratic = {c.test for c in comparisons if c.base.erratic or c.head.erratic}
    steps = {c.test: _step(case, c, len(erratic - {c.test})) for c in comparisons}
    rulings = {test: step for test, step in steps.items() if isinstance(step, Judgement)}
    runs = [step for step in steps.values() if isinstance(step, Run)]
    verdicts = {ruling.verdict for ruling in rulings.values()}
    if "new-test-fails" in verdicts:  # only a regression in plain sight is still worth waiting for
        runs = [run for run in runs if case.comparison(run.tests[0]).clear_cut]
    if runs and "regression" not in verdicts:
        # Tests share a process, and the commit that is behind goes first.
        first = min(runs, key=lambda run: len(case.seen("compare", run.commit)))
        return replace(first, tests=tuple(r.tests[0] for r in runs if r.scope == first.scope))
    gravest = min(rulings.values(), key=lambda ruling: get_args(Verdict).index(ruling.verdict))
    overflowed = len(case.tests) == MAX_TESTS and case.tests != case.request.tests
    if overflowed and gravest.verdict not in BLAMING:
        reason = (
            f"Too many tests fail: the first {MAX_TESTS} are not the change's doing. Name others."
        )
        return _conclude(case, {}, Judgement("inconclusive", reason))
    return _conclude(case, rulings, gravest)


def _step(case: ExperimentState, comparison: Comparison, rivals: int) -> Judgement | Run:
    step, test, head = comparison.step(rivals), comparison.test, comparison.head
    verdict = step.verdict if isinstance(step, Judgement) else None
    clears = verdict in ("not-reproduced", "flaky", "fixed") and not head.failures
    # More passes on the wrong hardware would add nothing.
    if clears or (comparison.quiet and step != "base"):
        skips = "" if verdict == "fixed" else head.passes[0].headline  # what was fixed did run
        if gap := hardware_gap(case, skips):
            reason = f"{len(head.passes)} runs pass at head. {gap}"
            return _after_others(case, test, Judgement("needs-device", reason))
    if not isinstance(step, Judgement):
        commit = case.request.base if step == "base" else case.request.head
        return Run("compare", commit, (test,), case.scope(test))
    # A fix is a claim about the test alone, unless a log shows that head failed.
    if not clears or (verdict == "fixed" and not comparison.expected):
        return step
    if verdict == "not-reproduced" and test not in case.request.tests:
        step = Judgement("inconclusive", "The test failed among others, but never again.")
    return _after_others(case, test, step)


def _after_others(case: ExperimentState, test: str, ruling: Judgement) -> Judgement | Run:
    """A test that passes alone may still fail after its neighbours, or after any other."""
    head, script = case.request.head, case.request.script
    if script and script.is_the_test:
        return ruling
    if not (in_file := case.results(test, "compare", head, "file")):
        return Run("compare", head, (test,), "file")
    if in_file[0].status != "passed":
        reason = f"The test passes alone, but not with its whole file: {in_file[0].headline}"
        return Judgement("inconclusive", reason)
    if ruling.verdict not in ("not-reproduced", "inconclusive"):
        return ruling
    if not (in_suite := case.results(test, "compare", head, "suite")):
        return Run("compare", head, (test,), "suite")
    if in_suite[0].status in ("failed", "crashed", "hung"):
        reason = f"The test passes alone, but not with the whole suite: {in_suite[0].headline}"
        return Judgement("inconclusive", reason)
    return ruling


def hardware_gap(case: ExperimentState, skipped_because: str) -> str | None:
    """Why a pass here says little about the machine that failed."""
    request, device = case.request, case.device
    assert device
    if request.architecture not in (None, device.architecture):
        return f"But the job failed on {request.architecture}, and this is {device}."
    if request.gpu_count not in (None, device.count):
        return f"But the job had {request.gpu_count} GPU(s), and this runner has {device.count}."
    if device.kind == "cpu" and not request.device and names_accelerator(request.headline or ""):
        return "But the failure names a GPU, and this is a CPU."
    if names_accelerator(skipped_because) and request.device != "cpu":
        return f"But some tests were skipped ({skipped_because})."
    return None


def _conclude(
    case: ExperimentState, rulings: dict[str, Judgement], gravest: Judgement
) -> Conclusion:
    alike = tuple(test for test, ruling in rulings.items() if ruling.verdict == gravest.verdict)
    tests = alike or tuple(test for test in case.tests if test != SUITE)
    if not tests:
        return Conclusion(gravest.verdict, (gravest.reason,))
    lead = case.comparison(tests[0])
    reasons = [gravest.reason]
    if whole := {"file": "its whole file", "suite": "the suite"}.get(case.scope(lead.test)):
        reasons.append(f"It passes alone, so these runs are of {whole}.")
    reasons += [
        f"{test} is {r.verdict}: {r.reason}" for test, r in rulings.items() if test not in alike
    ]
    failure = next(iter(lead.head.failures + lead.head.others + lead.base.failures), None)
    return Conclusion(
        gravest.verdict, tuple(reasons), tests, lead.base.tally, lead.head.tally, failure=failure
    )
