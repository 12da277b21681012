"""Have a runner do something, and hear how it goes.

    experiments.start(context, id, Confirm(request=request), runner, notify=MyJob(...))

`MyJob` then runs under its own key at the start and after each change of state, and calls
`experiments.read(context, id)`. It may see a state twice, or miss one that passed quickly, but it
always sees the last. The templates `confirmation/progress` and `confirmation/evidence` show it.
"""

import time
from dataclasses import replace

from bot.config.runners import Runner
from bot.errors import BadInput
from bot.experiments import lifecycle
from bot.experiments.actions import FollowRun
from bot.experiments.local import KeepDeadline, TakeTurn
from bot.experiments.reruns import FollowReruns
from bot.experiments.runners import RERUNS
from bot.experiments.tasks import Task
from bot.github import pulls
from bot.github.model import Pull
from bot.jobs.job import Context, Job, OnThread
from bot.store import experiments as store
from bot.store import pauses
from bot.store.experiments import Experiment


def start(
    context: Context, id: str, task: Task, runner: Runner, notify: Job, pull: Pull | None = None
) -> Experiment:
    """Start an experiment, unless this repository has one with that id. Give full commit ids.

    This runs the commits' code: they must have landed, or someone with write access must have
    approved them. If they belong to an open `pull`, the experiment waits behind trunk's, and the
    next push cancels it. A task that can't be done is not an error here: it ends as "failed".
    """
    if experiment := read(context, id):
        return resume(context, experiment)
    new = _new(context, id, task, runner, notify, pull)
    return resume(context, lifecycle.enforce_cap(context, store.add(context.database, new)))


def resume(context: Context, experiment: Experiment) -> Experiment:
    """Do whatever a `start` that was cut short left undone."""
    lifecycle.announce(context, experiment)
    if experiment.active:
        for job in _jobs(experiment):
            context.queue.put(job.ticket("experiment"))
    return experiment


def end_pause(context: Context) -> None:
    """Lift the pause. What it held has lost its jobs, and its wait for a runner begins again."""
    database, repo = context.database, context.github.name
    deadline = time.time() + context.policy.confirmation.wait_minutes * 60
    for experiment in store.active(database, repo):
        if lifecycle.is_held(context, experiment):
            store.change(database, experiment, deadline=deadline)
    pauses.end(database, repo)
    for experiment in store.active(database, repo):
        if not (experiment.claimed_by or experiment.dispatched_at):
            for job in _jobs(experiment):
                context.enqueue(job)


def read(context: Context, id: str) -> Experiment | None:
    return store.get(context.database, context.github.name, id)


def cancel(context: Context, experiment: Experiment, reason: str) -> None:
    """Call it off, unless it has ended. `reason` is a sentence or two for the comment."""
    lifecycle.end(context, experiment, "cancelled", reason)
    if experiment.backend == "actions":
        context.enqueue(FollowRun.of(experiment))


class CancelOutdated(OnThread):
    name = "cancel-outdated-experiments"

    def try_at_once(self, context: Context) -> bool:
        return not self._active(context)

    def _active(self, context: Context) -> list[Experiment]:
        return [e for e in store.active(context.database, self.repo) if e.pull == self.number]

    def run(self, context: Context) -> None:
        if not (ours := self._active(context)):
            return
        pull = pulls.get(context.github, self.number)  # webhooks come out of order
        head = pull.head.sha
        for experiment in ours:
            if experiment.pull_head != head:
                reason = f"`{head[:7]}` was pushed in the meantime. Ask again to test that."
                cancel(context, experiment, reason)
            elif pull.state != "open" and experiment.backend == RERUNS.backend:
                cancel(context, experiment, "The pull request was closed in the meantime.")


def _new(
    context: Context, id: str, task: Task, runner: Runner, notify: Job, pull: Pull | None
) -> Experiment:
    now = time.time()
    experiment = Experiment(
        repo=context.github.name.lower(),
        id=id,
        kind=task.kind,
        task=task.model_dump(mode="json"),
        runner=runner.name,
        backend=runner.backend,
        notify={
            "name": notify.name,
            "payload": notify.model_dump(mode="json"),
            "delivery": context.cause.partition("/")[0],
        },
        pull=pull.number if pull else None,
        pull_head=pull.head.sha if pull else None,
        created_at=now,
        deadline=now + context.policy.confirmation.wait_minutes * 60,
    )
    try:
        lifecycle.fetch(context, task)
        prepared = task.prepared(context.mirror.repository, runner)
    except BadInput as obstacle:
        return replace(experiment, state="failed", reason=str(obstacle))
    return replace(experiment, task=prepared.model_dump(mode="json"))


def _jobs(experiment: Experiment) -> list[Job]:
    if experiment.backend == "actions":
        return [FollowRun.of(experiment, keeps_watch=True)]
    repo, id = experiment.repo, experiment.id
    if experiment.backend == RERUNS.backend:
        return [FollowReruns(repo=repo, experiment=id, keeps_watch=True)]
    return [
        KeepDeadline(repo=repo, experiment=id),
        TakeTurn(repo=repo, runner=experiment.runner, brought_by=id),
    ]
