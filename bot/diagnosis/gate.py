"""Whether a commit may merge. Every wait has a reason and an end, and only one end is a pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from bot.ci.job_names import base_name
from bot.diagnosis.assessment import Assessment
from bot.diagnosis.attribution import Ground, Outcome
from bot.diagnosis.ci import CiFacts, JobFacts, RunFacts, State, is_named

# Labellers and the like run on other events, and do so even where CI is skipped.
_CI_EVENTS = ("pull_request", "push", "merge_group", "workflow_dispatch")


class Reason(Enum):
    """The first that holds decides."""

    UNEXCUSED = auto()
    APPROVAL = auto()
    RUNNING = auto()
    NO_RESULT = auto()  # cancelled, partly read, or failed in another system
    INHERITED = auto()  # from a pull request that is ahead in the merge queue
    EVIDENCE = auto()  # a log, or the base's result, is yet to come
    MISSING = auto()
    NO_CI = auto()
    QUIET = auto()  # one workflow may yet start another
    CLEAR = auto()


@dataclass(frozen=True)
class GateSettings:
    """The times are in seconds since anything changed in the commit's CI."""

    required: Sequence[str]
    quiet: float
    start: float
    stall: float
    pass_without_ci: bool


@dataclass(frozen=True)
class GateDecision:
    reason: Reason
    checks: Sequence[JobFacts | RunFacts] = ()  # that the reason is about
    missing: Sequence[str] = ()
    wait: float = 0  # seconds until it is final, if nothing changes
    passes: bool = False

    @property
    def conclusion(self) -> str | None:
        """Never `neutral` or `skipped`, which GitHub counts as passing."""
        return None if self.wait else "success" if self.passes else "failure"


def rule(assessment: Assessment, terms: GateSettings, idle: float) -> GateDecision:
    """`idle` is how long the commit's CI has stood as it does."""
    for ruling in _obstacles(assessment, terms):
        ruling = replace(ruling, wait=max(ruling.wait - idle, 0))
        if ruling.reason is Reason.NO_CI:
            return replace(ruling, passes=terms.pass_without_ci and not ruling.wait)
        if ruling.checks or ruling.missing:
            return ruling
    if idle < terms.quiet:
        return GateDecision(Reason.QUIET, wait=terms.quiet - idle)
    return GateDecision(Reason.CLEAR, passes=True)


def _obstacles(assessment: Assessment, terms: GateSettings) -> Iterator[GateDecision]:
    facts, failing = assessment.facts, assessment.unexcused
    inherited = _inherited(assessment)
    blamed = {job.url for each in assessment.with_outcome(Outcome.NEW) for job in each.jobs}
    final = [job for job in failing if _is_final(job, job.url in blamed, job.url in inherited)]
    yield GateDecision(Reason.UNEXCUSED, final)
    yield GateDecision(
        Reason.APPROVAL, [r for r in facts.runs if r.needs_approval], wait=terms.stall
    )
    yield GateDecision(Reason.RUNNING, _running(facts), wait=terms.stall)
    yield GateDecision(Reason.NO_RESULT, _without_result(assessment), wait=terms.quiet)
    yield GateDecision(
        Reason.INHERITED, [j for j in failing if j.url in inherited], wait=terms.stall
    )
    yield GateDecision(Reason.EVIDENCE, failing, wait=terms.stall)
    yield GateDecision(Reason.MISSING, missing=_missing(facts, terms.required), wait=terms.start)
    if not (terms.required or any(job.run and job.run.event in _CI_EVENTS for job in facts.jobs)):
        yield GateDecision(Reason.NO_CI, wait=terms.start)


def _is_final(job: JobFacts, blamed: bool, inherited: bool) -> bool:
    """A merge queue ejects at the first failure, so one that may yet be excused has to wait."""
    if job.provisional or (job.run and job.run.state is State.RUNNING):
        return False  # only the run's end shows whether the job was allowed to fail
    return blamed or not (inherited or any(each.running for each in job.precedents.base or ()))


def _inherited(assessment: Assessment) -> set[str]:
    cases = (case for each in assessment.findings for case in each.cases)
    return {case.job.url for case in cases if case.verdict.ground is Ground.AHEAD_IN_QUEUE}


def _running(facts: CiFacts) -> list[JobFacts | RunFacts]:
    """A run stands for its jobs, which GitHub may list as running after its end."""
    runs = [run for run in facts.runs if run.state is State.RUNNING]
    rest = (each for each in (*facts.jobs, *facts.elsewhere) if each.run not in runs)
    return [*runs, *(each for each in rest if each.state is State.RUNNING)]


def _without_result(assessment: Assessment) -> list[JobFacts | RunFacts]:
    """A run that was cancelled after an excused failure may have no cancelled job to show."""
    cancelled = assessment.in_state(State.CANCELLED)
    shown = {job.run for job in cancelled}
    runs = (r for r in assessment.facts.runs if r.state is State.CANCELLED and r not in shown)
    counted = (job for job in assessment.in_state(State.FAILED) if not job.unstable)
    failing = {job.url for job in assessment.unexcused}
    excused = (job for job in counted if job.url not in failing)
    partly_read = (job for job in excused if any(each.notes for each in job.readings))
    return [*cancelled, *runs, *partly_read, *assessment.failed_elsewhere]


def _missing(facts: CiFacts, required: Sequence[str]) -> list[str]:
    """A workflow whose jobs were all skipped has not run."""
    names = {check.title for check in facts.elsewhere}
    for job in facts.jobs:
        names |= {job.title, job.name, base_name(job.title), base_name(job.name)}
        names |= {job.run.title, job.run.file} if job.run else set()
    return [glob for glob in required if not is_named(names, [glob])]
