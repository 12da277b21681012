"""What only the gate and the warning need to hear of. Each leads to the ordinary review."""

from bot.evidence.news import News
from bot.flows.pull_checks import gate_check, warning
from bot.flows.pull_checks.gate_jobs import PullJob
from bot.flows.pull_checks.review import report_on, schedule_review
from bot.github import pulls
from bot.github.actions import WorkflowRun
from bot.jobs.job import Context, Job


class NoticeStart(Job):
    """CI has started on a commit, so a gate that has opened or failed must wait again."""

    name = "notice-ci-start"
    sha: str
    for_merge: bool = False  # the run is a pull request's or a queue's, even if we missed that
    by: str | None = None  # the App whose check it is
    told: WorkflowRun | None = None

    @property
    def key(self) -> str:
        return f"notice {self.sha}"

    def try_at_once(self, context: Context) -> bool:
        if self.by:  # GitHub may have to be asked who we are
            return False
        self.run(context)
        return True

    def run(self, context: Context) -> None:
        ours = self.by and self.by == context.github.login
        if not ours and (self.for_merge or gate_check.state_of(context, self.sha)):
            if self.told:
                News.of(context.cache, self.sha).with_run(self.told).save(context.cache)
            schedule_review(context, self.sha)


class NoticeIgnored(PullJob):
    """A merge bot has listed the checks that it will ignore."""

    name = "notice-ignored-checks"
    announced: str

    def run(self, context: Context) -> None:
        pull = pulls.get(context.github, self.number)
        warning.note(context, pull, self.announced)
        report_on(context, pull)


class NoticeClosed(PullJob):
    """It is too late to stop the merge, so a warning must say something else."""

    name = "notice-closed-pull"

    def run(self, context: Context) -> None:
        if warning.is_noted(context, pull := pulls.get(context.github, self.number)):
            report_on(context, pull)
