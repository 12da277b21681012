"""Whether `!merge` may go ahead. `-i` passes over doubt, and never over blame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.ci.results import CheckResult, RunResult, State
from bot.ci.verdicts import Outcome
from bot.diagnosis import gate
from bot.diagnosis.assessment import Assessment
from bot.diagnosis.gate import GateDecision, GateSettings, Reason

_IN_DOUBT = (Reason.UNEXCUSED, Reason.NO_RESULT, Reason.UNTESTED)


@dataclass(frozen=True)
class MergeDecision:
    gate: GateDecision
    is_own: bool = False  # what stands in the way is the change's own failure
    passed_over: Sequence[CheckResult | RunResult] = ()

    @property
    def could_be_ignored(self) -> bool:
        return self.gate.reason in _IN_DOUBT and not self.is_own


def decide(
    assessment: Assessment,
    settings: GateSettings,
    idle: float,
    ignoring: bool,
    blamed_earlier: Sequence[CheckResult] = (),
) -> MergeDecision:
    """`blamed_earlier` are the jobs that had a new failure in an earlier attempt at this commit."""
    new = {job.url: job for each in assessment.with_outcome(Outcome.NEW) for job in each.jobs}
    # Until its run ends, a job may prove to be one that is allowed to fail.
    own = [job for job in new.values() if not (job.run and job.run.state is State.RUNNING)]
    if own := own or _still_unanswered(assessment, blamed_earlier):
        return MergeDecision(GateDecision(Reason.UNEXCUSED, own), is_own=True)
    if not ignoring:
        return MergeDecision(gate.decide(assessment, settings, idle))
    obstacles = list(gate.obstacles(assessment, settings))
    doubtful = {e.url or e.title: e for o in obstacles if o.reason in _IN_DOUBT for e in o.checks}
    # A log or a baseline that is on its way may yet show a failure to be the change's own.
    awaited = {case.job.url for case in assessment.cases if not case.verdict.final}
    awaited |= {job.url for job in assessment.facts.jobs if job.provisional}
    rest = (
        replace(each, checks=[e for e in each.checks if e.url in awaited or e.url not in doubtful])
        if each.reason is Reason.EVIDENCE
        else each
        for each in obstacles
        if each.reason not in _IN_DOUBT
    )
    return MergeDecision(gate.first_of(rest, settings, idle), passed_over=list(doubtful.values()))


def _still_unanswered(assessment: Assessment, blamed: Sequence[CheckResult]) -> list[CheckResult]:
    """An attempt that is cancelled, or lost to its machine, takes back no earlier failure."""
    if assessment.running:
        return []
    excused = assessment.with_outcome(Outcome.BROKEN_ON_TRUNK, Outcome.FLAKY, Outcome.UNSTABLE)
    in_doubt = [*assessment.unexcused, *(job for each in assessment.untested for job in each.jobs)]
    answered = {job.title for each in excused for job in each.jobs} - {e.title for e in in_doubt}
    answered |= {job.title for job in assessment.in_state(State.PASSED)}
    return [job for job in blamed if job.title not in answered]
