"""An experiment's course from state to state, which is the same for both back ends."""

import time
from typing import Any

from bot.config.runners import Runner
from bot.errors import BadInput
from bot.experiments.tasks import Task, TaskResult
from bot.jobs.job import Context, Job
from bot.store import experiments as store
from bot.store import pauses
from bot.store.experiments import Experiment, State

_DAY = 24 * 3600
_SLACK = 600  # for fetching and reporting, which no limit of the probe covers


def move(context: Context, experiment: Experiment, **changes: Any) -> Experiment:
    """Store what differs, and tell the caller. Returns the experiment as it is now."""
    news = {name: value for name, value in changes.items() if getattr(experiment, name) != value}
    if news:
        experiment = store.change(context.database, experiment, **news)
    announce(context, experiment)
    return experiment


def announce(context: Context, experiment: Experiment) -> None:
    """The caller's job runs once for each revision, however often that is announced."""
    delivery = experiment.notify.get("delivery", "experiment")  # for the log
    cause = f"{delivery}/{experiment.id}/{experiment.revision}"
    context.queue.put(_listener(context, experiment).ticket(cause))
    if experiment.state in ("over-cap", "failed"):
        context.note_refusal(experiment.reason)
    elif experiment.state in ("queued", "finished", "cancelled"):
        context.note_effect(f"Test runs {experiment.state} on {experiment.runner}")


def is_held(context: Context, experiment: Experiment) -> bool:
    """Nobody asked for it, no runner has it yet, and the repository is paused."""
    given = experiment.claimed_by or experiment.dispatched_at
    waiting = experiment.active and not given and _listener(context, experiment).unasked
    return waiting and pauses.get(context.database, experiment.repo) is not None


def line_for(context: Context, runner: str) -> list[Experiment]:
    """What the runner has, or may be given, in the order of their turns."""
    line = store.active(context.database, context.github.name, runner)
    return [each for each in line if not is_held(context, each)]


def _listener(context: Context, experiment: Experiment) -> Job:
    return context.jobs[experiment.notify["name"]].model_validate(experiment.notify["payload"])


def begin(context: Context, experiment: Experiment, moment: float) -> Experiment:
    """A runner has started, so the deadline is now for the end."""
    if experiment.started_at:
        return experiment
    deadline = moment + seconds_allowed(runner_of(context, experiment))
    return move(context, experiment, state="building", started_at=moment, deadline=deadline)


def seconds_allowed(runner: Runner) -> float:
    """No run starts after `deadline_minutes`, but the last one may finish."""
    set_up = runner.setup_timeout_seconds if runner.setup or runner.install else 0
    return runner.deadline_minutes * 60 + set_up + runner.timeout_seconds + _SLACK


def finish(context: Context, experiment: Experiment, outcome: TaskResult) -> None:
    store.keep_runs(context.database, experiment, outcome.runs)
    move(context, experiment, state="finished", result=outcome.result)


def end(context: Context, experiment: Experiment, state: State, reason: str) -> Experiment:
    return move(context, experiment, state=state, reason=reason)


def enforce_cap(context: Context, experiment: Experiment) -> Experiment:
    """End an experiment that has yet to start, if today's runner time is used up."""
    reason = None if experiment.started_at else why_over_cap(context, experiment)
    return end(context, experiment, "over-cap", reason) if reason else experiment


def why_over_cap(context: Context, experiment: Experiment) -> str | None:
    policy, now = context.policy.confirmation, time.time()
    used = store.seconds_since(context.database, experiment.repo, now - now % _DAY)
    if used < policy.allowance(for_pull=experiment.pull is not None):
        return None
    rest = ", and the rest is kept for trunk" if used < policy.allowance(for_pull=False) else ""
    return (
        f"This repository has used {used / 3600:.1f} of today's {policy.hours_per_day:g} hours "
        f"of runner time{rest}. Ask again after 00:00 UTC, or raise "
        f"`confirmation.hours_per_day` in {context.environment.settings_file}."
    )


def why_late(context: Context, experiment: Experiment) -> str:
    runner, minutes = experiment.runner, context.policy.confirmation.wait_minutes
    if experiment.started_at:
        return (
            f"The runner `{runner}` began, but did not finish by the deadline. Check that it is "
            "still up, then name fewer tests or raise its `deadline_minutes`."
        )
    return (
        f"The runner `{runner}` was busy with other work for {minutes:g} minutes. Ask again "
        "later, or raise `confirmation.wait_minutes` in config.yaml."
    )


def runner_of(context: Context, experiment: Experiment) -> Runner:
    for runner in context.config.runners:
        if (runner.name, runner.backend) == (experiment.runner, experiment.backend):
            return runner
    raise BadInput(f"config.yaml no longer has the runner `{experiment.runner}`. Ask again.")


def fetch(context: Context, task: Task) -> None:
    for sha in task.commits:
        if not context.mirror.fetch_commit(sha):
            raise BadInput(f"GitHub has no commit `{sha[:7]}` in this repository. Name another.")
