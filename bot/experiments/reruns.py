"""The back end for a job that no runner stands in for: have GitHub run that job again.

Each sample is one attempt of head's run or of the base's. A webhook only brings the next look
forward, so a lost one costs a minute.
"""

import time
from dataclasses import replace

from bot.confirm import reruns
from bot.confirm.judge import confirmation_of
from bot.confirm.probe.model import BLAMING, Conclusion, Observation, Run
from bot.errors import BadInput, InDoubt, RateLimited, TryLater
from bot.evidence.ci_history import CiHistory, runs_in
from bot.evidence.logs import Unread
from bot.evidence.own_reruns import OwnReruns
from bot.experiments import lifecycle
from bot.experiments.rerun_plan import Planner, why_not_again
from bot.experiments.rerun_samples import Sampler
from bot.experiments.runners import RERUNS
from bot.experiments.tasks import ConfirmTask, JobRef, TaskResult
from bot.github import actions
from bot.github.actions import CiJob, WorkflowRun
from bot.github.refusals import Refused
from bot.jobs.job import Context, Job
from bot.store import experiments as store
from bot.store.experiments import Experiment

_SECONDS_BETWEEN_LOOKS = 60
_SECONDS_TO_APPEAR = 120  # from asking for an attempt to its being listed
_LONGEST_JOB = 6 * 3600  # unless its workflow says otherwise
_PASSED_SINCE = (
    "Someone else's re-run of the job has since passed, so it fails only some of the time."
)


class _OnReruns(Job):
    @property
    def key(self) -> str:
        return "reruns"  # experiments share the base's run


class FollowReruns(_OnReruns):
    name = "follow-reruns"
    experiment: str
    keeps_watch: bool = False  # one such job for each experiment repeats until the end

    def run(self, context: Context) -> None:
        experiment = self._read(context)
        if lifecycle.is_held(context, experiment):
            return
        try:
            if experiment.active:
                _Reruns(context, experiment).advance()
        except TryLater as trouble:
            if isinstance(trouble, RateLimited) or time.time() > experiment.deadline:
                raise
        if not (experiment := self._read(context)).active:
            lifecycle.announce(context, experiment)
        elif time.time() > experiment.deadline:
            self.give_up(context, "The run did not end in time. Ask again once it has.")
        elif self.keeps_watch:
            context.enqueue(self, _SECONDS_BETWEEN_LOOKS)

    def give_up(self, context: Context, reason: str) -> None:
        lifecycle.end(context, self._read(context), "failed", reason)

    def _read(self, context: Context) -> Experiment:
        experiment = store.get(context.database, self.repo, self.experiment)
        assert experiment
        return experiment


class HearOfAttempt(_OnReruns):
    """A run has ended, for which an experiment may be waiting."""

    name = "hear-of-attempt"
    run_id: int

    def try_at_once(self, context: Context) -> bool:
        return not self._waiting(context)

    def run(self, context: Context) -> None:
        for experiment in self._waiting(context):
            context.enqueue(FollowReruns(repo=self.repo, experiment=experiment.id))

    def _waiting(self, context: Context) -> list[Experiment]:
        line = store.active(context.database, self.repo, RERUNS.name)
        return [each for each in line if each.run_id == self.run_id]


class _Reruns:
    """One look at an experiment."""

    def __init__(self, context: Context, experiment: Experiment) -> None:
        self._context, self._experiment = context, experiment
        self._task = ConfirmTask.model_validate(experiment.task)
        self._samples = store.runs(context.database, experiment)
        lifecycle.fetch(context, self._task)
        if self._task.headline_digest:
            self._task = self._task.with_headline_among(self._logged_headlines())
            self._note(task=self._task.model_dump(mode="json"))
        if self._task.plan is None:
            self._task = Planner(context, self._task).planned(on_pull=experiment.pull is not None)
            self._note(task=self._task.model_dump(mode="json"))
        assert self._task.plan
        self._plan = self._task.plan

    def _logged_headlines(self) -> list[str]:
        assert self._task.seen_in
        github = self._context.github
        ci = CiHistory(self._context, github.repo.default_branch)
        found = ci.readings(actions.job(github, self._task.seen_in))
        readings = () if isinstance(found, Unread) else found
        return [failure.headline for reading in readings for failure in reading.failures]

    def advance(self) -> None:
        request = self._task.request
        while isinstance(step := reruns.decide(request, self._plan.record, self._samples), Run):
            job = self._plan.head if step.commit == request.head else self._plan.base
            assert job
            try:
                sample = self._sample(step, job)
            except BadInput as obstacle:
                if not self._samples:
                    raise
                step = reruns.unfinished(request, self._plan.record, self._samples, str(obstacle))
                break
            if sample is None:
                return
            self._samples.append(sample)
            store.keep_runs(self._context.database, self._experiment, self._samples)
            self._note(seconds=sum(each.seconds for each in self._samples))
        if step.verdict in BLAMING and self._has_passed_for_others():
            step = reruns.unfinished(request, self._plan.record, self._samples, _PASSED_SINCE)
        self._finish(step)

    def _has_passed_for_others(self) -> bool:
        runs, head = runs_in(self._context), self._plan.head
        jobs = runs.jobs_in(runs.run(head.run_id))
        return any((job.name, job.conclusion) == (head.name, "success") for job in jobs)

    def _sample(self, wanted: Run, job: JobRef) -> Observation | None:
        """The next one, if it is there. Otherwise see to it that it will be."""
        run = actions.run(self._context.github, job.run_id)
        name = f"{self._experiment.id}/{len(self._samples)}"
        own = OwnReruns.of(self._context.state, run.id)
        attempt = own.attempt_for(name)
        if attempt == run.run_attempt and run.started_by not in (None, self._context.github.login):
            own.without(run.run_attempt).save(self._context.state, run.id)  # our request was lost
            attempt = None
        if attempt and (
            run.run_attempt > attempt or (run.run_attempt == attempt and run.conclusion)
        ):
            return self._read(wanted, run.model_copy(update={"run_attempt": attempt}), job)
        if attempt == run.run_attempt:
            self._wait("running", run)
        elif not run.conclusion:
            self._wait("queued", run)
        elif (
            not attempt or time.time() > (self._experiment.dispatched_at or 0) + _SECONDS_TO_APPEAR
        ):
            self._start(run, job, name)
        return None

    def _start(self, run: WorkflowRun, job: JobRef, name: str) -> None:
        context = self._context
        if why := why_not_again(run):
            raise BadInput(f"The run at `{run.head_sha[:7]}` {why}. A new push starts a new run.")
        if why := lifecycle.why_over_cap(context, self._experiment):
            raise BadInput(why)
        if self._has_passed_for_others():
            raise BadInput(_PASSED_SINCE)
        latest = _named(actions.jobs_in(context.github, run.id, run.run_attempt), job)
        # Noted first, so that no look at the run ever takes the attempt for someone else's.
        before = OwnReruns.of(context.state, run.id)
        before.with_next(run, name).save(context.state, run.id)
        now = time.time()
        self._note(run_id=run.id, dispatched_at=now, started_at=self._experiment.started_at or now)
        try:
            context.database.flush()
            actions.rerun(context.github, latest.id)
        except (BadInput, TryLater) as trouble:
            is_repeat = before.attempt_for(name) is not None  # and the first may have got through
            if not (isinstance(trouble, InDoubt) or is_repeat):
                before.save(context.state, run.id)
            if isinstance(trouble, Refused):
                self._explain(trouble, run)
            else:
                raise
        else:
            self._wait("running", run, is_new=True)

    def _explain(self, refusal: Refused, run: WorkflowRun) -> None:
        if actions.run(self._context.github, run.id).run_attempt > run.run_attempt:
            return  # someone was quicker, and the next look waits for that attempt
        self._context.note_refusal(refusal)
        raise BadInput(actions.why_not_rerun(self._context.github, refusal))

    def _read(self, wanted: Run, run: WorkflowRun, job: JobRef) -> Observation:
        """It costs the time of every job that ran again, those that need this one included."""
        runs = runs_in(self._context)
        jobs = runs.jobs_in(run)
        earlier = actions.jobs_in(self._context.github, run.id, run.run_attempt - 1)
        copied = {(each.name, each.started_at) for each in earlier}
        again = [each for each in jobs if (each.name, each.started_at) not in copied]
        seconds = sum(
            max((each.completed_at - each.started_at).total_seconds(), 0)
            for each in again
            if each.started_at and each.completed_at
        )
        if not (ours := [each for each in again if each.name == job.name]):
            return Observation(wanted, seconds, problem="the job did not run again")
        sample = Sampler(self._context, self._task).observe(wanted, run, ours[0])
        return replace(sample, seconds=seconds)

    def _wait(self, state: store.State, run: WorkflowRun, is_new: bool = False) -> None:
        """`queued`, for someone else's attempt to end; or `running`, for ours."""
        if (self._experiment.state, self._experiment.run_url) != (state, run.html_url) or is_new:
            seconds = self._context.policy.confirmation.wait_minutes * 60 + _LONGEST_JOB
            where = {"run_id": run.id, "run_url": run.html_url}
            self._note(state=state, deadline=time.time() + seconds, **where)

    def _finish(self, conclusion: Conclusion) -> None:
        confirmation = confirmation_of(conclusion, self._task.request, self._samples)
        is_held_back = conclusion.verdict == "inconclusive" and not conclusion.head.passed
        unlisted = self._plan.unlisted if is_held_back and conclusion.head.failed else None
        confirmation = replace(confirmation, rerun_job=self._plan.title, unlisted_job=unlisted)
        lifecycle.finish(
            self._context, self._experiment, TaskResult.of(confirmation, self._samples)
        )

    def _note(self, **changes: object) -> None:
        self._experiment = lifecycle.move(self._context, self._experiment, **changes)


def _named(jobs: list[CiJob], wanted: JobRef) -> CiJob:
    for job in jobs:
        if job.name == wanted.name:
            return job
    raise BadInput(f"The run's latest attempt has no job `{wanted.name}`. Re-run it all by hand.")
