"""By setting, run the tests that a pick changes: on the target, before it and after it."""

from bot.comments.render import render
from bot.confirm.probe.model import MAX_TESTS, Request
from bot.experiments import experiments
from bot.experiments.runners import runners_of
from bot.experiments.tasks import ConfirmTask
from bot.github import pulls
from bot.jobs import writes
from bot.jobs.job import Context, OnThread, Unasked
from bot.jobs.proposals import is_untouched
from bot.picking.changed_tests import changed_tests


class TryPickedTests(OnThread, Unasked):
    name = "try-picked-tests"
    base: str
    head: str

    def run(self, context: Context) -> None:
        name = context.policy.cherry_pick.test_on
        runner = next((each for each in runners_of(context) if each.name == name), None)
        pull = pulls.get(context.github, self.number)
        if runner is None or pull.head.sha != self.head or not is_untouched(context, pull):
            return
        context.mirror.fetch_commit(self.head)  # another machine may have made it
        if tests := changed_tests(context.mirror.repository, self.base, self.head):
            request = Request(self.base, self.head, tuple(tests[:MAX_TESTS]))
            show = ShowPickedTests(
                repo=self.repo,
                number=self.number,
                experiment=f"pick/{self.head}",
                changed=len(tests),
            )
            experiments.start(
                context, show.experiment, ConfirmTask(request=request), runner, show, pull
            )


class ShowPickedTests(OnThread, Unasked):
    name = "show-picked-tests"
    experiment: str
    changed: int

    def run(self, context: Context) -> None:
        experiment = experiments.read(context, self.experiment)
        assert experiment
        text = render("picking/tested", experiment=experiment, changed=self.changed)
        writes.comment(context, self.number, self.experiment, text)
