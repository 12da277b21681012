"""An audit's check run, and the reply if someone asked for it."""

from collections.abc import Sequence

from bot.audit.findings import Findings
from bot.comments.render import render
from bot.experiments import experiments
from bot.experiments.audit import CHECK_NAME, AuditTask, findings_of
from bot.flows.audit.annotations import annotations_for
from bot.github import pulls
from bot.github.checks import Annotation
from bot.jobs import writes
from bot.jobs.asked import Asked
from bot.jobs.job import Context, OnThread
from bot.store.experiments import Experiment
from bot.store.pauses import ActivePause

NO_RESULT = "The tests were not audited"


class ShowAudit(OnThread):
    name = "show-audit"
    experiment: str
    asked: Asked | None = None

    @property
    def unasked(self) -> bool:
        return self.asked is None

    def run(self, context: Context) -> None:
        experiment = experiments.read(context, self.experiment)
        assert experiment
        if experiment.pull:
            _show_check(context, experiment)
        if self.asked:
            _reply(context, self.asked, experiment)

    def give_up(self, context: Context, reason: str) -> None:
        if self.asked:
            self.asked.refuse(context, reason)

    def say_paused(self, context: Context, pause: ActivePause) -> None:
        experiment = experiments.read(context, self.experiment)
        if experiment and experiment.pull_head:
            summary = render("trunk/check_paused", pause=pause)
            put_check(context, experiment.pull_head, None, "Sheriff is paused", summary)


class MarkOutdated(OnThread):
    """A check run stays with its commit, but a reply would seem to speak for the new one."""

    name = "mark-audits-outdated"

    def try_at_once(self, context: Context) -> bool:
        return not _current_replies(context, self.number)

    def run(self, context: Context) -> None:
        for asked in _current_replies(context, self.number):
            if experiment := experiments.read(context, asked.purpose):
                _reply(context, asked, experiment)


def put_check(
    context: Context,
    sha: str,
    conclusion: str | None,
    title: str,
    summary: str,
    annotations: Sequence[Annotation] = (),
) -> None:
    writes.check(context, sha, CHECK_NAME, conclusion, title, summary, annotations)


def _show_check(context: Context, experiment: Experiment) -> None:
    head = AuditTask.model_validate(experiment.task).plan.head
    if findings := findings_of(experiment):
        summary = render("audit/findings", findings=findings, repo=context.github.repo)
        conclusion = _conclusion(findings, context.policy.audit.fail_on_lost_tests)
        put_check(context, head, conclusion, findings.summary, summary, annotations_for(findings))
    elif experiment.active:
        put_check(context, head, None, "Auditing the tests", _waiting(experiment))
    else:
        conclusion = "cancelled" if experiment.state == "cancelled" else "neutral"
        put_check(context, head, conclusion, NO_RESULT, _waiting(experiment))


def _conclusion(findings: Findings, fail_on_lost_tests: bool) -> str:
    """What could not be checked is not the change's fault, and no success either."""
    if findings.breaks_tests or (findings.loses_tests and fail_on_lost_tests):
        return "failure"
    return "success" if findings.is_complete and not findings.has_problems else "neutral"


def _reply(context: Context, asked: Asked, experiment: Experiment) -> None:
    findings = findings_of(experiment)
    if findings is None:
        return asked.reply(context, _waiting(experiment))
    head = pulls.get(context.github, experiment.pull).head.sha if experiment.pull else None
    newer = head if head != experiment.pull_head else None
    text = render("audit/reply", findings=findings, repo=context.github.repo, newer=newer)
    asked.reply(context, text)
    current = [each for each in _current_replies(context, asked.number) if each != asked]
    current += [asked] if head and not newer else []
    context.state.put(_replies_key(asked.number), list[Asked], current)
    return None


def _waiting(experiment: Experiment) -> str:
    plan = AuditTask.model_validate(experiment.task).plan
    return render("audit/waiting", experiment=experiment, plan=plan)


def _current_replies(context: Context, number: int) -> list[Asked]:
    return context.state.get(_replies_key(number), list[Asked]) or []


def _replies_key(number: int) -> str:
    return f"audit replies #{number}"
