"""Records a watched branch's commits and CI's results there, for the dashboard.

It costs no call to the API: the webhooks say it all, and git settles what they leave in doubt.
"""

import time
from collections.abc import Iterable
from datetime import datetime

from bot.evidence.own_reruns import OwnReruns
from bot.github.actions import CiJob, WorkflowRun
from bot.history.summary import CommitSummary, one_line, summaries
from bot.jobs.dry_run import InEitherRun
from bot.jobs.job import Context
from bot.store import branches, ci_results
from bot.store.branches import WatchedBranch
from bot.store.ci_results import JobRecord, Result, RunRecord

_RESULTS: dict[str | None, Result] = {
    None: "running",
    "success": "passed",
    "neutral": "passed",
    "skipped": "skipped",
    "action_required": "skipped",
    "cancelled": "cancelled",
    "stale": "cancelled",
}


class NoteCommits(InEitherRun):
    """The branch has moved, or CI has ended at a commit whose push may have gone unheard."""

    name = "note-commits"
    only_for_dashboard = True
    branch: str
    is_trunk: bool
    sha: str | None = None  # there is nothing to do if this commit is on record
    before: str | None = None
    pushed: CommitSummary | None = None  # if a push brought just this one

    @property
    def key(self) -> str:
        return f"commits of {self.branch}"

    @property
    def priority(self) -> int:
        return 3

    def try_at_once(self, context: Context) -> bool:
        known = branches.get(context.database, self.repo, self.branch)
        commits = known.commits if known and known.is_trunk == self.is_trunk else []
        if commits and self.pushed and commits[0].sha == self.before:
            self._save(context, [self.pushed, *commits])
            return True
        return any(each.sha == self.sha for each in commits)

    def run(self, context: Context) -> None:
        if not self.try_at_once(context):
            tip, mirror = context.mirror.fetch_branch(self.branch), context.mirror
            line = ("--first-parent", f"--max-count={branches.MOST_COMMITS}")
            self._save(context, summaries(mirror.repository, self.repo, *line, tip) if tip else [])

    def _save(self, context: Context, commits: list[CommitSummary]) -> None:
        branch = WatchedBranch(self.branch, self.is_trunk, commits)
        branches.save(context.database, self.repo, branch)


class NoteResult(InEitherRun):
    """A run has been requested or has ended, or one of its jobs has."""

    name = "note-result"
    only_for_dashboard = True
    of_run: RunRecord | None = None
    of_job: JobRecord | None = None

    @property
    def key(self) -> str:
        told = self.of_run or self.of_job
        return f"result {told and told.id}"

    @property
    def priority(self) -> int:
        return 3

    def try_at_once(self, context: Context) -> bool:
        self.run(context)
        return True

    def run(self, context: Context) -> None:
        if (run := self.of_run) and not _is_ours(context, run.id, run.attempt):
            ci_results.save_run(context.database, self.repo, run)
        if (job := self.of_job) and not _is_ours(context, job.run_id, job.attempt):
            ci_results.save_jobs(context.database, self.repo, [job])


def run_record(run: WorkflowRun, workflow: str, at: datetime | None) -> RunRecord:
    return RunRecord(
        id=run.id,
        branch=run.head_branch or "",
        sha=run.head_sha,
        workflow_id=run.workflow_id,
        workflow=one_line(workflow or run.file),
        event=run.event,
        attempt=run.run_attempt,
        result=_RESULTS.get(run.conclusion, "failed"),
        at=at.timestamp() if at else time.time(),
    )


def job_record(job: CiJob, attempt: int) -> JobRecord:
    result = _RESULTS.get(job.conclusion, "failed")
    at = job.completed_at.timestamp() if job.completed_at else time.time()
    name, failed = one_line(job.name), result == "failed"
    return JobRecord(job.head_sha, name, job.run_id, job.id, attempt, result, at, failed)


def note_listed(context: Context, run: WorkflowRun, jobs: Iterable[CiJob]) -> None:
    """What the watch has listed makes up for lost webhooks, and tells a time-out from a cancel."""
    database, repo = context.database, context.github.name
    ended = [job for job in jobs if job.conclusion]
    ci_results.save_jobs(database, repo, [job_record(job, run.run_attempt) for job in ended])
    end = max(filter(None, (job.completed_at for job in ended)), default=None)
    ci_results.save_run(database, repo, run_record(run, run.name, end))


def _is_ours(context: Context, run_id: int, attempt: int) -> bool:
    """Sheriff's own re-runs are samples for an experiment, and say nothing of the branch."""
    return attempt > 1 and attempt in OwnReruns.of(context.state, run_id).samples
