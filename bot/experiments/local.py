"""The `local` back end: a worker that serves the runner's lane does the work itself."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.confirm.local import Stage
from bot.confirm.probe.model import Observation
from bot.experiments import lifecycle
from bot.experiments.catalogue import task_of
from bot.jobs.job import Context, Job
from bot.jobs.lanes import runner_lane
from bot.store import experiments as store
from bot.store.experiments import Experiment

_LONGEST_NAP = 600  # a deadline moves when a runner begins, and it may move closer


class TakeTurn(Job):
    """Runs whichever experiment is first in line. Each experiment brings one turn with it."""

    name = "take-runner-turn"
    runner: str
    brought_by: str

    @property
    def key(self) -> str:
        return f"turn {self.brought_by}"  # so that several hosts can serve one runner

    @property
    def lane(self) -> str:
        return runner_lane(self.runner)

    def run(self, context: Context) -> None:
        experiment = self._ours(context) or self._claim(context)
        if experiment and lifecycle.enforce_cap(context, experiment).active:
            with suppress(_CalledOff):
                _carry_out(context, experiment)

    def give_up(self, context: Context, reason: str) -> None:
        if experiment := self._ours(context):
            lifecycle.end(context, experiment, "failed", reason)

    def _ours(self, context: Context) -> Experiment | None:
        """What an earlier attempt at this job left unfinished."""
        line = store.active(context.database, self.repo)
        return next((each for each in line if each.claimed_by == context.cause), None)

    def _claim(self, context: Context) -> Experiment | None:
        line = lifecycle.line_for(context, self.runner)
        return next((e for e in line if store.claim(context.database, e, context.cause)), None)


class KeepDeadline(Job):
    """Every experiment ends, even if no worker ever takes it."""

    name = "keep-experiment-deadline"
    experiment: str

    @property
    def key(self) -> str:
        return f"experiment {self.experiment}"

    def run(self, context: Context) -> None:
        experiment = store.get(context.database, self.repo, self.experiment)
        assert experiment
        if lifecycle.is_held(context, experiment):
            return
        if not experiment.active:
            lifecycle.announce(context, experiment)  # in case whoever ended it died just then
        elif (left := experiment.deadline - time.time()) > 0:
            context.enqueue(self, min(left, _LONGEST_NAP))
        else:
            lifecycle.end(context, experiment, "failed", _why_late(context, experiment))


def _why_late(context: Context, experiment: Experiment) -> str:
    database, repo, runner = context.database, experiment.repo, experiment.runner
    at_work = any(each.started_at for each in store.active(database, repo, runner))
    if at_work or store.seconds_since(database, repo, experiment.created_at, runner):
        return lifecycle.why_late(context, experiment)
    return (
        f"No worker for the runner `{runner}` was free within "
        f"{context.policy.confirmation.wait_minutes:g} minutes. Check that "
        f"`sheriff worker --device {runner}` is running on its host, and ask again."
    )


class _CalledOff(Exception):
    """The experiment was cancelled, or has expired."""


def _carry_out(context: Context, experiment: Experiment) -> None:
    runner, task = lifecycle.runner_of(context, experiment), task_of(experiment)
    lifecycle.fetch(context, task)
    log = _Log(context, lifecycle.begin(context, experiment, time.time()), time.time())
    outcome = task.run_here(context.mirror.repository, runner, log.report)
    log.record()
    lifecycle.finish(context, log.experiment, outcome)


@dataclass
class _Log:
    context: Context
    experiment: Experiment
    recorded_at: float
    runs_kept: int = 0

    def report(self, stage: Stage, runs: Sequence[Observation]) -> None:
        if len(runs) > self.runs_kept:
            store.keep_runs(self.context.database, self.experiment, runs, self.runs_kept)
            self.runs_kept = len(runs)
        # A wait for the GPU between two runs is not worth an edit to a comment.
        self.record(state=self.experiment.state if stage == "queued" else stage)

    def record(self, **changes: str) -> None:
        before, self.recorded_at = self.recorded_at, time.time()
        seconds = self.experiment.seconds + self.recorded_at - before
        self.experiment = lifecycle.move(self.context, self.experiment, seconds=seconds, **changes)
        if not self.experiment.active:
            raise _CalledOff
