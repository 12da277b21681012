"""Keeps the check run as a gate: times its waits, writes its decisions, and sets the next look."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from hashlib import sha256

from bot.ci.results import CheckResult, RunResult, State
from bot.ci.verdicts import Outcome
from bot.comments.markdown import Markdown
from bot.comments.render import render
from bot.diagnosis import gate
from bot.diagnosis.assessment import Assessment, CiFacts
from bot.diagnosis.gate import GateDecision, GateSettings, Reason
from bot.evidence.change import Change
from bot.evidence.merge_queue import QueuedChange
from bot.flows.pull_checks import report
from bot.github import checks
from bot.jobs.job import Context, Job
from bot.store.pauses import ActivePause

# Events do the work. The timer is for those that get lost, and slows while nothing happens.
_SOONEST_LOOK, _LATEST_LOOK = 600, 3600


@dataclass(frozen=True)
class GateState:
    """A gated commit as it was last seen."""

    number: int | None
    queue_ref: str | None
    state: str
    since: float
    passed: bool = False
    due: float | None = None  # of the one timer that counts
    set_by: str | None = None  # the job that set it, which may have to run again


@dataclass(frozen=True)
class GateTimer:
    sha: str
    due: float

    def is_stale(self, context: Context) -> bool:
        watch = state_of(context, self.sha)
        return watch is not None and watch.due != self.due and watch.set_by != context.cause


def state_of(context: Context, sha: str) -> GateState | None:
    return context.state.get(f"gate/{sha}", GateState) if context.policy.gate.enabled else None


def decide(change: Change, assessment: Assessment) -> GateDecision:
    return gate.decide(assessment, *terms_of(change, assessment))


def terms_of(change: Change, assessment: Assessment) -> tuple[GateSettings, float]:
    """What the gate requires of the commit, and for how long its CI has stood as it does."""
    watch, policy = _watch(change, assessment.facts), change.context.policy.gate
    required = policy.required_in_queue if watch.queue_ref else None
    terms = GateSettings(
        required=policy.required if required is None else required,
        quiet=0 if watch.passed else policy.quiet_seconds,  # one more pass need not close it
        start=policy.start_minutes * 60,
        stall=policy.stall_hours * 3600,
        pass_without_ci=policy.pass_without_ci,
    )
    return terms, max(time.time() - watch.since, 0)


def keep_time(change: Change, assessment: Assessment) -> None:
    """Note since when CI has stood as it does, for a merge that waits where there is no gate."""
    _store(change.context, change.sha, _watch(change, assessment.facts))


def title_of(change: Change, assessment: Assessment, decision: GateDecision) -> Markdown:
    return render("gate/title", **_facts(change, assessment, decision))


def keep(
    change: Change,
    assessment: Assessment,
    decision: GateDecision,
    look_again: Callable[[GateTimer], Job],
) -> None:
    context, watch, now = change.context, _watch(change, assessment.facts), time.time()
    queued = change.number if watch.queue_ref else None
    facts = _facts(change, assessment, decision)
    details = report.details(change, assessment)
    summary = render("gate/summary", **facts, details=details, queued=queued)
    texts = title_of(change, assessment, decision), report.with_reruns(change, assessment, summary)
    report.write_check(
        context, change.sha, decision.conclusion, *texts, report.annotations(assessment)
    )
    delay = min(decision.wait, max(now - watch.since, _SOONEST_LOOK), _LATEST_LOOK)
    if delay:
        context.enqueue(look_again(GateTimer(change.sha, now + delay)), delay)
    watch = replace(watch, passed=decision.passes, due=now + delay, set_by=context.cause)
    _store(context, change.sha, watch)


def say_paused(context: Context, sha: str, pause: ActivePause) -> None:
    summary = render("gate/paused", pause=pause, repo=context.github.repo)
    _close(context, sha, None, "Sheriff is paused", summary)


def say_failed(context: Context, sha: str, reason: str) -> None:
    summary = render("gate/failed", reason=reason)
    _close(context, sha, "failure", "Sheriff could not judge this commit", summary)


def say_serverless(context: Context, sha: str) -> None:
    """The check may be required, so it must not pass for a gate."""
    _close(context, sha, "failure", "The gate needs Sheriff's server", render("gate/serverless"))


def abandon(context: Context, sha: str) -> None:
    """Nothing waits for this commit any more, so its check should not seem to."""
    check = checks.own(context.github, sha, report.CHECK_NAME)
    if check and not check.conclusion:
        _close(context, sha, "cancelled", "No longer up for merging", render("gate/abandoned"))


def _close(context: Context, sha: str, conclusion: str | None, title: str, summary: str) -> None:
    report.write_check(context, sha, conclusion, title, summary)
    if watch := state_of(context, sha):
        _store(context, sha, replace(watch, passed=False))


def _facts(change: Change, assessment: Assessment, decision: GateDecision) -> dict[str, object]:
    return {
        "decision": decision,
        "name": _subject(decision),
        "assessment": assessment,
        "verdict": report.title(assessment),
        "policy": change.context.policy.gate,
        "Reason": Reason,
        "Outcome": Outcome,
        "State": State,
    }


def _subject(decision: GateDecision) -> Markdown:
    """For the title, which is plain text: Markdown's escapes would show there."""
    first, *more = [check.title for check in decision.checks] or decision.missing or [""]
    return Markdown(" ".join(first.split())[:100] + (f" and {len(more)} more" if more else ""))


def _watch(change: Change, facts: CiFacts) -> GateState:
    everything: list[RunResult | CheckResult] = [*facts.runs, *facts.jobs, *facts.elsewhere]
    states = sorted(f"{each.title} {each.url} {each.state.name}" for each in everything)
    state = sha256(repr(states).encode()).hexdigest()
    ref = change.ref if isinstance(change, QueuedChange) else None
    last = change.context.state.get(f"gate/{change.sha}", GateState)
    since = last.since if last and last.state == state else time.time()
    return GateState(change.number, ref, state, since, passed=bool(last and last.passed))


def _store(context: Context, sha: str, watch: GateState) -> None:
    context.state.put(f"gate/{sha}", GateState, watch)
