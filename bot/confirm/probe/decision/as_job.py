"""Whether the tests run through the job's own script, and how the runs differ from the job."""

from __future__ import annotations

from dataclasses import replace

from ..model import Conclusion, Observation, Result
from ..packages import listed, moved
from .case import ExperimentState

_LINES_READ = 400


def with_logged_error(case: ExperimentState, seen: Observation) -> Observation:
    """A whole step has many last words. If the logged error is among them, that is its headline."""

    def reread(result: Result) -> Result:
        wanted = case.request.headline
        if not (wanted and result.whole_step and result.status == "failed"):
            return result
        lines = (result.headline, *reversed(result.output.splitlines()[-_LINES_READ:]))
        alike = (line[:500] for line in lines if case.same(wanted, line))
        return replace(result, headline=next(alike, result.headline))

    return replace(seen, results=tuple(map(reread, seen.results))) if seen.run.as_job else seen


def uses_script(case: ExperimentState) -> bool:
    """At most one run of each way decides it. A script that may do anything is the last resort."""
    script = case.request.script
    if not script or script.is_the_test:
        return bool(script)
    direct, scripted = (_first_results(case, as_job) for as_job in (False, True))
    if not script.runs_pytest and (direct is None or any(map(case.is_expected, direct))):
        return False
    return scripted is None or any(_shows_the_test(case, result) for result in scripted)


def _first_results(case: ExperimentState, as_job: bool) -> list[Result] | None:
    runs = (seen for seen in case.seen("compare", case.request.head) if seen.run.as_job == as_job)
    return next(([seen.result(test) for test in seen.run.tests] for seen in runs), None)


def _shows_the_test(case: ExperimentState, result: Result) -> bool:
    if result.whole_step:
        return bool(case.request.headline) and case.is_expected(result)
    return result.status == "passed" or case.is_expected(result)


def unless_it_differed(case: ExperimentState, conclusion: Conclusion) -> Conclusion:
    """Passes clear nobody, if they are not passes of what failed. `case` has every run."""
    clears = conclusion.verdict in ("not-reproduced", "fixed", "flaky")
    if not clears or conclusion.head.failed or not (found := _differences(case, conclusion)):
        return conclusion
    reasons = (
        f"{conclusion.head.passed} runs pass at head.",
        f"But they differed from the job: {'; '.join(found)}.",
    )
    return replace(conclusion, verdict="inconclusive", differences=found, reasons=reasons)


def _differences(case: ExperimentState, conclusion: Conclusion) -> tuple[str, ...]:
    request = case.request
    found = list(request.differences)
    scripted = [seen for seen in case.seen("compare", request.head) if seen.run.as_job]
    found += (each for seen in scripted for each in seen.differences)
    for seen in scripted:
        result = seen.result(conclusion.tests[0])
        if result.status == "passed":
            continue
        if not conclusion.as_job:
            found.append(f"its script was of no use here ({result.headline.rstrip('.')})")
        elif seen.run.scope == "suite":
            found.append("the tests before it did not all run")
    if other := moved(request.installed, case.seen("device")[0].packages):
        found.append(f"the runner has other packages ({listed(other)})")
    return tuple(dict.fromkeys(found))
