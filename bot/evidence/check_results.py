"""GitHub's runs and jobs, and what their logs say, in the terms of `bot.ci.results`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from bot.ci.job_names import (
    device_kind,
    is_chore,
    is_clean_up,
    sounds_like_summary,
)
from bot.ci.results import CheckResult, Gap, GapKind, RunResult, State, StepResult
from bot.diagnosis.causes import Cause
from bot.diagnosis.steps import failed_steps
from bot.evidence.latest import RunJobs
from bot.evidence.logs import Unread
from bot.github.actions import CiJob
from bot.logs.failure import Failure, Reading

_STATES = {
    None: State.RUNNING,
    "success": State.PASSED,
    "neutral": State.PASSED,
    "skipped": State.PASSED,
    "cancelled": State.CANCELLED,
    "stale": State.CANCELLED,
}
_MOMENT = timedelta(minutes=2)
_ABOUT_OTHER_JOBS = re.compile(
    r"(?i)\b(?:jobs?|needs?|needed|required|dependenc\w+|upstream|workflows?|results?|checks|CI)\b"
)
_OUT_OF_TIME = Gap(GapKind.STOPPED, quote="The job has exceeded the maximum execution time")


def state_of(conclusion: str | None) -> State:
    return _STATES.get(conclusion, State.FAILED)


def run_result(listed: RunJobs) -> RunResult:
    run = listed.run
    unapproved = run.conclusion == "action_required" and not listed.superseded
    state = State.RUNNING if unapproved else state_of(run.conclusion)
    if listed.superseded:
        state = min((state_of(job.conclusion) for job in listed.jobs), key=lambda each: each.value)
    title = run.name or run.path
    return RunResult(title, run.html_url, state, run.file, run.event, unapproved, run.id)


def check_result(job: CiJob, run: RunResult) -> CheckResult:
    """Without a look at its log."""
    return CheckResult(
        title=job.title,
        url=job.html_url,
        state=state_of(job.conclusion),
        name=job.name,
        device=device_kind(job.name, job.labels),
        machine=job.runner_name,
        timed_out=job.conclusion == "timed_out",
        skipped_steps=job.skipped_steps,
        run=run,
    )


def with_log(
    check: CheckResult, job: CiJob, found: Sequence[Reading] | Unread, rules: Sequence[Cause]
) -> CheckResult:
    if isinstance(found, Unread):
        check = replace(check, unread=found.reason, provisional=found.late)
    readings = found.reports if isinstance(found, Unread) else found
    if check.timed_out:
        readings = [replace(e, failures=tuple(map(_as_timeout, e.failures))) for e in readings]
    failed = failed_steps(readings, [step.name for step in job.failed_steps], rules)
    if check.timed_out:
        stops = (gap for gap in failed[-1].gaps if gap.kind is GapKind.STOPPED)
        stop = replace(next(stops, _OUT_OF_TIME), quote=_OUT_OF_TIME.quote)
        failed[-1] = replace(failed[-1], gaps=(stop,))
    return replace(
        check,
        steps=(*failed, *_other_steps(job)),
        account=next((each.account for each in readings if each.account), None),
        flaky_tests=tuple(test for each in readings for test in each.flaky_tests),
        notes=tuple(note for each in readings for note in each.notes),
    )


def _as_timeout(failure: Failure) -> Failure:
    """The log says only that the test was cancelled. The reason is in an annotation."""
    was_running = failure.reader == "runner" and failure.test
    return replace(failure, headline=_OUT_OF_TIME.quote, detail=()) if was_running else failure


def _other_steps(job: CiJob) -> Iterator[StepResult]:
    """A step that is skipped before the first failure was never meant to run."""
    has_failed, names = False, {step.name for step in job.steps}
    for step in job.steps:
        if step.conclusion == "success":
            yield StepResult(step.name)
        elif has_failed and step not in job.failed_steps and not is_clean_up(step.name, names):
            # Only a green run can show that what is named like a chore checks something.
            kind = GapKind.UNCOMPARED if is_chore(step.name) else GapKind.SKIPPED_STEP
            yield StepResult(step.name, gaps=(Gap(kind, (step.name,)),))
        has_failed |= step.conclusion not in ("success", "skipped")


def skipped_after(failed: Sequence[CiJob], skipped: Sequence[CiJob]) -> tuple[str, ...]:
    """The jobs that may have needed these. One that needs none is skipped as the run begins."""
    ends = [job.completed_at for job in failed if job.completed_at]
    return tuple(
        job.name
        for job in (skipped if failed else ())
        if not (ends and job.completed_at and job.completed_at < min(ends))
    )


def is_echo(check: CheckResult, job: CiJob, siblings: Sequence[CiJob]) -> bool:
    """Whether a job like "all green" only repeats that one which it needs did not pass."""
    start, end = job.started_at, job.completed_at
    if not (job.failed and sounds_like_summary(job.name) and start and end):
        return False
    needed = (each for each in siblings if not sounds_like_summary(each.name))
    ends = (e.completed_at for e in needed if e.conclusion not in ("success", "skipped"))
    own = [each for each in check.failures if each.is_telling and not each.minor]
    return (
        any(ended and ended <= start for ended in ends)
        and (bool(own) or end - start <= _MOMENT)
        and all(
            each.failure.reader == "general" and _ABOUT_OTHER_JOBS.search(each.failure.headline)
            for each in own
        )
    )
