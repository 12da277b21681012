"""Every experiment ends, even if no runner ever takes it."""

import time

from bot.flows.confirmation import course
from bot.flows.job import Context, Job
from bot.store import experiments as store
from bot.store.experiments import Experiment

_LONGEST_NAP = 600  # a deadline moves when a runner begins, and it may move closer


class KeepDeadline(Job):
    name = "keep-experiment-deadline"
    experiment: str

    @property
    def key(self) -> str:
        return f"experiment {self.experiment}"

    def run(self, context: Context) -> None:
        experiment = store.get(context.database, self.repo, self.experiment)
        assert experiment
        if not experiment.active:
            course.announce(context, experiment)  # in case whoever ended it died just then
        elif (left := experiment.deadline - time.time()) > 0:
            context.enqueue(self, min(left, _LONGEST_NAP))
        else:
            course.end(context, experiment, "failed", _why_late(context, experiment))


def _why_late(context: Context, experiment: Experiment) -> str:
    runner, minutes = experiment.runner, context.policy.confirmation.wait_minutes
    if experiment.started_at:
        return (
            f"The runner `{runner}` began, but did not finish by the deadline. Check that it is "
            "still up, then name fewer tests or raise its `deadline_minutes`."
        )
    if _was_busy(context, experiment):
        return (
            f"The runner `{runner}` was busy with other work for {minutes:g} minutes. Ask again "
            "later, or raise `confirmation.wait_minutes` in config.yaml."
        )
    return (
        f"No worker took this for the runner `{runner}` within {minutes:g} minutes. Start "
        f"`sheriff worker --device {runner}` on its host, and ask again."
    )


def _was_busy(context: Context, experiment: Experiment) -> bool:
    database, repo, runner = context.database, experiment.repo, experiment.runner
    if store.seconds_since(database, repo, experiment.created_at, runner):
        return True
    return any(each.runner == runner and each.started_at for each in store.active(database, repo))
