"""The two ways in: `!audit`, and a trusted push that touches tests."""

from bot.commands.audit import Audit
from bot.comments.render import render
from bot.evidence.commit_range import find_range, own_commits
from bot.evidence.landings import fetch_source
from bot.experiments import experiments
from bot.experiments.audit import AuditTask, choose_runner
from bot.flows.audit import show
from bot.jobs.asked import Asked
from bot.jobs.job import Context, OnThread, Unasked


def audit(context: Context, asked: Asked, command: Audit) -> None:
    runner, subject = choose_runner(context), find_range(context, asked, command)
    task = AuditTask.between(context, subject.base, subject.head)
    if not task.plan.scope.files:
        asked.reply(context, render("audit/unaffected", base=subject.base, head=subject.head))
        return
    repo, id = context.github.name, asked.purpose
    notify = show.ShowAudit(repo=repo, number=asked.number, experiment=id, asked=asked)
    experiments.start(context, id, task, runner, notify, subject.pull)


class AuditPush(OnThread, Unasked):
    """Of a branch in this repository. A fork's code never runs unasked."""

    name = "audit-push"
    sha: str
    pusher: str

    def run(self, context: Context) -> None:
        if not context.github.can_write(self.pusher):
            return
        source = fetch_source(context, self.number)
        pull = source.pull
        if pull.from_fork or pull.state != "open" or pull.head.sha != self.sha:
            return  # a later push has a pusher, and a job, of its own
        context.mirror.fetch_commit(self.sha)
        if context.mirror.repository.is_ancestor(self.sha, source.trunk):
            return
        task = AuditTask.between(context, own_commits(context, source, self.sha).base, self.sha)
        if task.plan.scope.touches_tests and task.plan.scope.files:
            id = f"audit/{self.number}/{task.plan.base}..{self.sha}"
            notify = show.ShowAudit(repo=self.repo, number=self.number, experiment=id)
            experiments.start(context, id, task, choose_runner(context), notify, pull)

    def give_up(self, context: Context, reason: str) -> None:
        summary = render("commands/failed", reason=reason)
        show.put_check(context, self.sha, "neutral", show.NO_RESULT, summary)
