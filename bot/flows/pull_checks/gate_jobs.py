"""The gate's part in the review's jobs. It must not stay open, or silent, for want of a look."""

from collections.abc import Callable

from bot.ci.results import State
from bot.diagnosis.assessment import Assessment
from bot.evidence.change import Change
from bot.evidence.merge_queue import QueuedChange
from bot.flows.pull_checks import gate_check
from bot.flows.pull_checks.gate_check import GateTimer
from bot.github import actions, gate, pulls
from bot.github.heads import pulls_at
from bot.github.model import Pull
from bot.jobs.job import Context, Job, OnThread, Unasked
from bot.store.pauses import ActivePause

Examine = Callable[[Change], Assessment]


class PullJob(OnThread, Unasked):
    """An unasked look at a pull request."""

    def say_paused(self, context: Context, pause: ActivePause) -> None:
        if sha := self._gated_head(context):
            gate_check.say_paused(context, sha, pause)

    def give_up(self, context: Context, reason: str) -> None:
        if sha := self._gated_head(context):
            gate_check.say_failed(context, sha, reason)

    def _gated_head(self, context: Context) -> str | None:
        pull = pulls.get(context.github, self.number) if context.policy.gate.enabled else None
        return pull.head.sha if pull and pull.state == "open" else None


class QueueJob(Unasked):
    """A look at a merge-queue commit."""

    sha: str
    ref: str  # the queue's branch for the commit
    alarm: GateTimer | None = None

    @property
    def key(self) -> str:
        return f"queue {self.sha}"

    def keep_gate(self, context: Context, examine: Examine) -> None:
        if not self._is_due(context):
            return
        if not self._is_queued(context):
            gate_check.abandon(context, self.sha)
            return
        change = QueuedChange.at(context, self.sha, self.ref)
        assessment = examine(change)
        decision = gate_check.decide(change, assessment)
        gate_check.keep(
            change, assessment, decision, lambda due: self.model_copy(update={"alarm": due})
        )

    def say_paused(self, context: Context, pause: ActivePause) -> None:
        if self._is_due(context) and self._is_queued(context):
            gate_check.say_paused(context, self.sha, pause)

    def give_up(self, context: Context, reason: str) -> None:
        gate_check.say_failed(context, self.sha, reason)

    def _is_due(self, context: Context) -> bool:
        return not (self.alarm and self.alarm.is_stale(context))

    def _is_queued(self, context: Context) -> bool:
        return gate.tip_of(context.github, self.ref) == self.sha


def keep_gate(
    pull: Pull,
    change: Change,
    assessment: Assessment,
    examine: Examine,
    look_again: Callable[..., Job],
) -> None:
    """Pull requests with one head share its check, so an excuse must hold on each one's base."""
    if change.context.environment.is_serverless:  # it would not hear of CI that starts later
        gate_check.say_serverless(change.context, change.sha)
        return
    context, decision = change.context, gate_check.decide(change, assessment)
    github, excused = context.github, decision.passes and assessment.in_state(State.FAILED)
    sharing = pulls_at(github, change.sha, actions.runs_of(github, change.sha)) if excused else []
    for other in sharing:
        if decision.passes and other.base.ref != pull.base.ref:
            pull, change = other, Change.of(context, other)
            assessment = examine(change)
            decision = gate_check.decide(change, assessment)
    if decision.wait and pull.state != "open":
        gate_check.abandon(context, change.sha)
        return
    gate_check.keep(
        change, assessment, decision, lambda due: look_again(number=pull.number, alarm=due)
    )
