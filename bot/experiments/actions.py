"""The `actions` back end: dispatch a workflow, look in on it now and then, and read its report.

A webhook only brings the next look forward, so a lost one costs a minute.
"""

import time
from contextlib import suppress

from bot.confirm.actions.reading import ARTIFACT, unpack
from bot.confirm.report import BadReport
from bot.errors import BadInput, RateLimited, TryLater
from bot.experiments import dispatching, lifecycle
from bot.experiments.catalogue import task_of
from bot.github import actions, artifacts, dispatch
from bot.github.actions import CiJob
from bot.github.dispatch import Dispatched
from bot.github.refusals import NotFound
from bot.jobs.job import Context, Job
from bot.store import experiments as store
from bot.store.experiments import Experiment

_SECONDS_BETWEEN_LOOKS = 60
_SECONDS_TO_APPEAR = 600  # from a dispatch to its run being listed


class FollowRun(Job):
    name = "follow-dispatched-run"
    experiment: str
    runner: str
    keeps_watch: bool = False  # one such job for each experiment repeats until the end

    @classmethod
    def of(cls, experiment: Experiment, keeps_watch: bool = False) -> "FollowRun":
        repo, id, runner = experiment.repo, experiment.id, experiment.runner
        return cls(repo=repo, experiment=id, runner=runner, keeps_watch=keeps_watch)

    @property
    def key(self) -> str:
        return f"runner {self.runner}"

    def run(self, context: Context) -> None:
        experiment, pause = self._read(context), _SECONDS_BETWEEN_LOOKS
        if lifecycle.is_held(context, experiment):
            _wake_next(context, experiment)
            return
        try:
            if experiment.active:
                _advance(context, experiment)
        except TryLater as trouble:
            if isinstance(trouble, RateLimited) or time.time() > experiment.deadline:
                raise
            pause = max(pause, int(trouble.seconds))  # the run goes on, however GitHub fares
        experiment = self._read(context)
        if experiment.active and time.time() > experiment.deadline:
            experiment = lifecycle.end(
                context, experiment, "failed", _why_late(context, experiment)
            )
        if (experiment.active or not _wind_up(context, experiment)) and self.keeps_watch:
            context.enqueue(self, pause)

    def give_up(self, context: Context, reason: str) -> None:
        _wind_up(context, lifecycle.end(context, self._read(context), "failed", reason))

    def _read(self, context: Context) -> Experiment:
        experiment = store.get(context.database, self.repo, self.experiment)
        assert experiment
        return experiment


class HearOfRun(Job):
    name = "hear-of-dispatched-run"
    title: str

    @property
    def key(self) -> str:
        return self.title

    def run(self, context: Context) -> None:
        for experiment in store.active(context.database, self.repo):
            if dispatching.title_of(experiment) == self.title:
                context.enqueue(FollowRun.of(experiment))


def _advance(context: Context, experiment: Experiment) -> None:
    if not experiment.dispatched_at:
        runner = lifecycle.runner_of(context, experiment)
        turn = dispatching.has_its_turn(context, experiment, runner)
        if (
            turn
            and time.time() < experiment.deadline
            and lifecycle.enforce_cap(context, experiment).active
        ):
            dispatching.send(context, experiment, runner)
            _wake_next(context, experiment)
    elif run := _run_of(context, experiment):
        _follow(
            context, lifecycle.move(context, experiment, run_id=run.id, run_url=run.html_url), run
        )
    elif not _may_yet_appear(experiment):
        _send_again(context, experiment)


def _send_again(context: Context, experiment: Experiment) -> None:
    """Only a dispatch that was lost. One that GitHub took may be running under another title."""
    if not experiment.in_doubt:
        raise BadInput(
            "GitHub took Sheriff's dispatch, but shows no run for it. Ask again; if this recurs, "
            "check that the workflow's `run-name` is as `sheriff workflow` prints it."
        )
    store.change(context.database, experiment, dispatched_at=None)
    _wake_next(context, experiment)


def _run_of(context: Context, experiment: Experiment) -> Dispatched | None:
    if not experiment.dispatched_at:
        return None
    if not experiment.run_id:
        title = dispatching.title_of(experiment)
        return dispatch.find(context.github, title, experiment.dispatched_at)
    try:
        return dispatch.get(context.github, experiment.run_id)
    except NotFound:
        raise BadInput("The run was deleted before Sheriff could read it. Ask again.") from None


def _may_yet_appear(experiment: Experiment) -> bool:
    sent = experiment.dispatched_at
    return sent is not None and not experiment.run_id and time.time() < sent + _SECONDS_TO_APPEAR


def _follow(context: Context, experiment: Experiment, run: Dispatched) -> None:
    jobs = [] if run.status == "queued" else actions.jobs_in(context.github, run.id)
    job = next((job for job in jobs if job.runner_name), None)  # a queued job has times too
    if job and job.started_at:
        began = job.started_at.timestamp()
        ended = job.completed_at.timestamp() if job.completed_at else time.time()
        experiment = lifecycle.begin(context, experiment, began)
        built = any(step.name == "Build" and step.conclusion == "success" for step in job.steps)
        state = "running" if built and not run.conclusion else experiment.state
        experiment = lifecycle.move(context, experiment, state=state, seconds=max(ended - began, 0))
    if run.conclusion == "success":
        _collect(context, experiment, run)
    elif run.conclusion == "cancelled":
        reason = "The run was cancelled in GitHub Actions, or ran out of time. Ask again."
        lifecycle.end(context, experiment, "cancelled", reason)
    elif run.conclusion:
        raise BadInput(_why_failed(job))


def _collect(context: Context, experiment: Experiment, run: Dispatched) -> None:
    uploaded = (each for each in artifacts.of_run(context.github, run.id) if each.name == ARTIFACT)
    try:
        if (artifact := next(uploaded, None)) is None:
            raise BadReport("The run left no report.")
        with artifacts.download(context.github, artifact.id) as download:
            report = unpack(download)
        lifecycle.finish(context, experiment, task_of(experiment).read(report))
    except NotFound:
        raise BadInput("The run's report has expired. Ask again.") from None
    except BadReport as fault:
        raise BadInput(f"{fault} That blames nobody and clears nobody. Ask again.") from None


def _wind_up(context: Context, experiment: Experiment) -> bool:
    """Free the runner of an experiment that has ended. False if its run is still to be found."""
    lifecycle.announce(context, experiment)
    _wake_next(context, experiment)
    if experiment.state == "finished":
        return True
    with suppress(BadInput):
        if (run := _run_of(context, experiment)) is None:
            return not _may_yet_appear(experiment)
        if not run.conclusion:
            dispatch.cancel(context.github, run.id)
    return True


def _wake_next(context: Context, experiment: Experiment) -> None:
    line = lifecycle.line_for(context, experiment.runner)
    if following := next((each for each in line if not each.dispatched_at), None):
        context.enqueue(FollowRun.of(following))


def _why_failed(job: CiJob | None) -> str:
    if job is None:
        return "The workflow could not start. Its page says why; put that right, and ask again."
    step = f" in its step `{job.failed_steps[0].name}`" if job.failed_steps else ""
    return (
        f"The workflow failed{step}, which says nothing about the tests. Its log has the cause; "
        "the runner needs git 2.31 and python3 3.9 or later."
    )


def _why_late(context: Context, experiment: Experiment) -> str:
    if experiment.started_at or not experiment.dispatched_at:
        return lifecycle.why_late(context, experiment)
    labels = ", ".join(f"`{label}`" for label in lifecycle.runner_of(context, experiment).labels)
    return (
        f"No runner took the job within {context.policy.confirmation.wait_minutes:g} minutes. "
        f"Check that one with the labels {labels} is online and free, and ask again."
    )
