"""Whether a commit may merge. Every wait has a reason and an end, and only one end is a pass."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from bot.ci.job_names import base_name, is_named
from bot.ci.results import CheckResult, RunResult, State
from bot.ci.verdicts import Ground, Outcome
from bot.diagnosis.assessment import Assessment, CiFacts

# Labellers and the like run on other events, and do so even where CI is skipped.
_CI_EVENTS = ("pull_request", "push", "merge_group", "workflow_dispatch")


class Reason(Enum):
    """Why the gate stands as it does. The first that holds decides."""

    UNEXCUSED = auto()
    APPROVAL = auto()
    RUNNING = auto()
    NO_RESULT = auto()  # cancelled, or failed in another system
    INHERITED = auto()  # from a pull request that is ahead in the merge queue
    EVIDENCE = auto()  # a log, or the base's result, is yet to come
    UNTESTED = auto()  # a job's failures are excused, but it did not get to all its checks
    MISSING = auto()
    NO_CI = auto()
    QUIET = auto()  # one workflow may yet start another
    CLEAR = auto()


@dataclass(frozen=True)
class GateSettings:
    """What the gate requires. The times are in seconds since the commit's CI last changed."""

    required: Sequence[str]
    quiet: float
    start: float
    stall: float
    pass_without_ci: bool


@dataclass(frozen=True)
class GateDecision:
    reason: Reason
    checks: Sequence[CheckResult | RunResult] = ()  # that the reason is about
    missing: Sequence[str] = ()
    wait: float = 0  # seconds until it is final, if nothing changes
    passes: bool = False

    @property
    def conclusion(self) -> str | None:
        """Never `neutral` or `skipped`, which GitHub counts as passing."""
        return None if self.wait else "success" if self.passes else "failure"


def decide(assessment: Assessment, settings: GateSettings, idle: float) -> GateDecision:
    """`idle` is how long the commit's CI has stood as it does."""
    return first_of(obstacles(assessment, settings), settings, idle)


def first_of(found: Iterable[GateDecision], settings: GateSettings, idle: float) -> GateDecision:
    for decision in found:
        decision = replace(decision, wait=max(decision.wait - idle, 0))
        if decision.reason is Reason.NO_CI:
            return replace(decision, passes=settings.pass_without_ci and not decision.wait)
        if decision.checks or decision.missing:
            return decision
    if idle < settings.quiet:
        return GateDecision(Reason.QUIET, wait=settings.quiet - idle)
    return GateDecision(Reason.CLEAR, passes=True)


def obstacles(assessment: Assessment, settings: GateSettings) -> Iterator[GateDecision]:
    """Each kind in turn, with the checks that it holds for, which may be none."""
    facts, failing = assessment.facts, assessment.unexcused
    inherited = _inherited(assessment)
    blamed = {job.url for each in assessment.with_outcome(Outcome.NEW) for job in each.jobs}
    undecided = {case.job.url: case.job for case in assessment.cases if not case.verdict.final}
    may_change = (inherited | undecided.keys()) - blamed
    final = [job for job in failing if _has_ended(job) and job.url not in may_change]
    yield GateDecision(Reason.UNEXCUSED, final)
    yield GateDecision(
        Reason.APPROVAL, [r for r in facts.runs if r.needs_approval], wait=settings.stall
    )
    yield GateDecision(Reason.RUNNING, _running(facts), wait=settings.stall)
    yield GateDecision(Reason.NO_RESULT, _without_result(assessment), wait=settings.quiet)
    yield GateDecision(
        Reason.INHERITED, [j for j in failing if j.url in inherited], wait=settings.stall
    )
    awaited = {job.url: job for job in failing} | undecided
    yield GateDecision(Reason.EVIDENCE, list(awaited.values()), wait=settings.stall)
    untested = [job for each in assessment.untested for job in each.jobs]
    patience = settings.stall if any(job.provisional for job in untested) else settings.quiet
    yield GateDecision(Reason.UNTESTED, untested, wait=patience)
    yield GateDecision(
        Reason.MISSING, missing=_missing(facts, settings.required), wait=settings.start
    )
    if not (
        settings.required or any(job.run and job.run.event in _CI_EVENTS for job in facts.jobs)
    ):
        yield GateDecision(Reason.NO_CI, wait=settings.start)


def _has_ended(job: CheckResult) -> bool:
    """A merge queue ejects at the first failure, so one that may yet be excused has to wait.

    Only the run's end shows whether the job was allowed to fail.
    """
    return not (job.provisional or (job.run and job.run.state is State.RUNNING))


def _inherited(assessment: Assessment) -> set[str]:
    ahead = (case for case in assessment.cases if case.verdict.ground is Ground.AHEAD_IN_QUEUE)
    return {case.job.url for case in ahead}


def _running(facts: CiFacts) -> list[CheckResult | RunResult]:
    """A run stands for its jobs, which GitHub may list as running after its end."""
    runs = [run for run in facts.runs if run.state is State.RUNNING]
    rest = (each for each in (*facts.jobs, *facts.elsewhere) if each.run not in runs)
    return [*runs, *(each for each in rest if each.state is State.RUNNING)]


def _without_result(assessment: Assessment) -> list[CheckResult | RunResult]:
    """A run that was cancelled after an excused failure may have no cancelled job to show."""
    cancelled = assessment.in_state(State.CANCELLED)
    shown = {job.run for job in cancelled}
    runs = (r for r in assessment.facts.runs if r.state is State.CANCELLED and r not in shown)
    return [*cancelled, *runs, *assessment.failed_elsewhere]


def _missing(facts: CiFacts, required: Sequence[str]) -> list[str]:
    """A workflow whose jobs were all skipped has not run."""
    names = {check.title for check in facts.elsewhere}
    for job in facts.jobs:
        names |= {job.title, job.name, base_name(job.title), base_name(job.name)}
        names |= {job.run.title, job.run.file} if job.run else set()
    return [glob for glob in required if not is_named(names, [glob])]
