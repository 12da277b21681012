"""CI's results over a stretch of one branch, and whether the latest of them pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from bot.history.summary import CommitSummary
from bot.store.ci_results import DECIDED, JobRecord, RunRecord
from bot.store.database import Database
from bot.store.reports import ci


@dataclass(frozen=True)
class Failing:
    """A workflow whose latest result is a failure."""

    run: RunRecord
    jobs: list[JobRecord]  # none if it failed with no job to show
    first: RunRecord  # of its failures in a row, as far back as is in sight


@dataclass(frozen=True)
class BranchResults:
    database: Database
    repo: str
    branch: str
    commits: Sequence[CommitSummary]  # newest first

    @cached_property
    def ages(self) -> dict[str, int]:
        return {each.sha: age for age, each in enumerate(self.commits)}

    @cached_property
    def runs(self) -> dict[int, RunRecord]:
        """By id, the newest commit's first. Only git orders results: runs end in any order."""
        found = ci.runs_at(self.database, self.repo, list(self.ages)) if self.ages else []
        ours = (run for run in found if run.branch == self.branch)
        return {run.id: run for run in sorted(ours, key=lambda run: self.ages[run.sha])}

    @cached_property
    def failed_jobs(self) -> list[JobRecord]:
        """The newest commit's first."""
        found = ci.failed_jobs(self.database, self.repo, list(self.ages)) if self.runs else []
        ours = (job for job in found if job.run_id in self.runs)
        return sorted(ours, key=lambda job: (self.ages[job.sha], job.name))

    @cached_property
    def failing(self) -> list[Failing]:
        return sorted(self._failing(), key=lambda each: each.first.at)

    @property
    def last_pass(self) -> RunRecord | None:
        return next((run for run in self.runs.values() if run.result == "passed"), None)

    @property
    def is_running(self) -> bool:
        """At the commit that last passed, or at a newer one."""
        oldest = self.ages[self.last_pass.sha] if self.last_pass else len(self.ages)
        running = (run for run in self.runs.values() if run.result == "running")
        return any(self.ages[run.sha] <= oldest for run in running)

    def _failing(self) -> Iterator[Failing]:
        series = defaultdict(list)
        for run in (each for each in self.runs.values() if each.result in DECIDED):
            series[run.workflow_id, run.event].append(run)
        latest = {runs[0].id: runs for runs in series.values() if runs[0].result == "failed"}
        failed = [e for e in self.failed_jobs if e.run_id in latest and e.result == "failed"]
        cured = self._passed_since(failed)
        for run_id, runs in latest.items():
            own = [job for job in failed if job.run_id == run_id]
            if (jobs := [job for job in own if job not in cured]) or not own:
                *_, first = takewhile(lambda run: run.result == "failed", runs)
                yield Failing(runs[0], jobs, first)

    def _passed_since(self, failed: Sequence[JobRecord]) -> set[JobRecord]:
        """In a run that is still going, or one for another event: a push's, after a schedule's."""
        newer = list(self.ages)[: max((self.ages[job.sha] for job in failed), default=0) + 1]
        latest: dict[tuple[int, str], JobRecord] = {}
        named = ci.jobs_named(self.database, self.repo, newer, {job.name for job in failed})
        decided = (job for job in named if job.run_id in self.runs and job.result in DECIDED)
        for job in sorted(decided, key=lambda job: (self.ages[job.sha], -job.run_id)):
            latest.setdefault(self._column(job), job)
        return {job for job in failed if latest.get(self._column(job), job).result == "passed"}

    def _column(self, job: JobRecord) -> tuple[int, str]:
        return self.runs[job.run_id].workflow_id, job.name
