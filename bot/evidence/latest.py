"""Which of a commit's runs and jobs speak for it now.

A skip hides no result, and neither does a cancellation.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.ci.job_keys import JobKey
from bot.ci.job_names import is_unstable
from bot.github.actions import CiJob, WorkflowRun

_NO_RESULT = ("cancelled", "stale", "skipped")
# A later run for one of these may skip what an earlier one did, as on a label or an edit.
_REPEATED = ("pull_request", "push", "merge_group", "workflow_dispatch")

Listed = Sequence[tuple[WorkflowRun, Sequence[CiJob]]]
LeftEarly = Callable[[CiJob], bool]  # whether a job that passed left its script before its tests


@dataclass(frozen=True)
class RunJobs:
    """A run, with those of its jobs that no other run has superseded."""

    run: WorkflowRun
    jobs: tuple[CiJob, ...]
    skipped: tuple[CiJob, ...] = ()  # and no other run has a result for
    superseded: bool = False  # in part, so that only these jobs say how it ended

    @cached_property
    def by_key(self) -> dict[JobKey, list[CiJob]]:
        shards: dict[JobKey, list[CiJob]] = {}
        for job in self.jobs:
            shards.setdefault(JobKey.of(self.run.workflow_id, job.name, job.labels), []).append(job)
        return shards

    def shards(self, key: JobKey) -> list[CiJob]:
        """Less those that are marked unstable, which are no evidence either way."""
        return [job for job in self.by_key.get(key, ()) if not is_unstable(job.name)]


def worth_reading(runs: Sequence[WorkflowRun]) -> Iterator[WorkflowRun]:
    """Of the runs for comments, schedules and the like, only the newest that did anything."""
    seen = set()
    for run in sorted(runs, key=lambda run: (run.conclusion == "skipped", -run.id)):
        is_first = _trigger(run) not in seen
        seen.add(_trigger(run))
        if is_first or (run.event.startswith(_REPEATED) and run.conclusion != "skipped"):
            yield run


def latest_jobs(listed: Listed, left_early: LeftEarly | None = None) -> Iterator[RunJobs]:
    """Each job's newest result among the runs of one workflow."""
    counted = {run.id: _unless_done_elsewhere(run, jobs, listed) for run, jobs in listed}
    failed_in: dict[str, set[str]] = defaultdict(set)
    for job in (job for _, jobs in listed for job in jobs if job.failed):
        failed_in[job.name].update(step.name for step in job.failed_steps)

    def evades(job: CiJob) -> bool:
        """Whether it passed only by leaving out what failed in another run."""
        if job.conclusion != "success" or job.name not in failed_in:
            return False
        skipped_it = not failed_in[job.name].isdisjoint(job.skipped_steps)
        return skipped_it or bool(left_early and left_early(job))

    started = sorted(
        (job.started_at.timestamp() if job.started_at else 0, run.id, _trigger(run), job.name)
        for run, _ in listed
        for job in counted[run.id]
        if job.conclusion != "skipped" and not evades(job)
    )
    newest = {(trigger, name): run_id for _, run_id, trigger, name in started}
    for run, jobs in listed:
        kept = [job for job in counted[run.id] if newest.get((_trigger(run), job.name)) == run.id]
        skipped = [job for job in counted[run.id] if job.conclusion == "skipped"]
        lost_jobs = len(kept) < sum(job.conclusion != "skipped" for job in jobs)
        superseded = bool(run.conclusion) and (lost_jobs or _is_replaced(run, listed))
        if kept or not superseded:
            yield RunJobs(run, tuple(kept), tuple(skipped), superseded)


def _unless_done_elsewhere(run: WorkflowRun, jobs: Sequence[CiJob], listed: Listed) -> list[CiJob]:
    """Less the cancelled and skipped jobs that another run has a result for, or is at work on."""
    others = (job for other, theirs in listed if other.id != run.id for job in theirs)
    done = {job.name for job in others if job.conclusion not in _NO_RESULT}
    # A job that never began bears the name of its whole matrix, or of the workflow that it calls.
    groups = {name[:end] for name in done for end in (name.find(" ("), name.find(" / ")) if end > 0}

    def is_done(job: CiJob) -> bool:
        group = job.name.partition(" (${{")[0]
        return job.name in done or (group in groups and not job.runner_name)

    return [job for job in jobs if not (job.conclusion in _NO_RESULT and is_done(job))]


def _is_replaced(run: WorkflowRun, listed: Listed) -> bool:
    others = [other for other, _ in listed if other.id != run.id]
    if run.conclusion in _NO_RESULT and any(each.conclusion not in _NO_RESULT for each in others):
        return True
    again = (each for each in others if _trigger(each) == _trigger(run) and each.id > run.id)
    return any(each.conclusion not in _NO_RESULT for each in again)


def _trigger(run: WorkflowRun) -> tuple[int, str, str]:
    return run.workflow_id, run.event, run.head_branch or ""
