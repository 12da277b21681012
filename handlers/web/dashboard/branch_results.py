"""CI's results over a stretch of one branch, and whether the latest of them pass."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile

from bot.ci.job_names import may_stand_for
from bot.history.summary import CommitSummary
from bot.store.ci_results import DECIDED, JobRecord, RunRecord
from bot.store.database import Database
from bot.store.reports import ci


@dataclass(frozen=True)
class Failing:
    """A workflow with a failure that no later result has made good."""

    run: RunRecord
    jobs: list[JobRecord]  # none if it failed with no job to show
    first: RunRecord  # of its failures in a row, as far back as is in sight


@dataclass(frozen=True)
class BranchResults:
    database: Database
    repo: str
    branch: str
    commits: Sequence[CommitSummary]  # newest first
    settled: Collection[int] = ()  # failed runs whose jobs the watch has seen removed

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

    @cached_property
    def last_pass(self) -> RunRecord | None:
        """The last run to end, at the newest commit where every workflow that began has passed."""
        latest: dict[str, dict[int, RunRecord]] = defaultdict(dict)
        begun = [run for run in self.runs.values() if run.result != "skipped"]
        for run in sorted(begun, key=lambda run: run.result not in DECIDED):
            latest[run.sha].setdefault(run.workflow_id, run)
        for sha in sorted(latest, key=self.ages.__getitem__):
            if all(run.result == "passed" for run in latest[sha].values()):
                return max(latest[sha].values(), key=lambda run: run.at)
        return None

    @property
    def is_running(self) -> bool:
        """At the commit that last passed, or at a newer one."""
        oldest = self.ages[self.last_pass.sha] if self.last_pass else len(self.ages)
        running = (run for run in self.runs.values() if run.result == "running")
        return any(self.ages[run.sha] <= oldest for run in running)

    def _failing(self) -> Iterator[Failing]:
        series, own = defaultdict(list), defaultdict(list)
        for run in self.runs.values():
            series[run.workflow_id, run.event].append(run)
        # A run passes despite a job that may fail.
        failed = [
            job
            for job in self.failed_jobs
            if job.result == "failed" and self.runs[job.run_id].result != "passed"
        ]
        cured = self._passed_since(failed)
        for job in failed:
            own[job.run_id].append(job)
        for runs in series.values():
            if failing := self._failing_in(runs, own, cured):
                yield failing

    def _failing_in(
        self, runs: list[RunRecord], failed: dict[int, list[JobRecord]], cured: set[JobRecord]
    ) -> Failing | None:
        """A later run that passed makes good every failure, but those of the jobs it skipped."""
        decided = [run for run in runs if run.result in DECIDED]
        passed = next((run for run in decided if run.result == "passed"), None)
        skipped = cache(lambda run: ci.skipped_in(self.database, self.repo, run))
        for at, run in enumerate(runs):
            jobs = [job for job in failed[run.id] if job not in cured]
            if passed and runs.index(passed) < at:
                jobs = [job for job in jobs if may_stand_for(skipped(passed), job.name)]
            has_no_job = run.result == "failed" and not failed[run.id] and run is decided[0]
            if (jobs or has_no_job) and run.id not in self.settled:
                in_a_row = takewhile(lambda each: each.result != "passed", runs[at:])
                *_, first = (each for each in in_a_row if each is run or each.result == "failed")
                return Failing(run, jobs, first)
        return None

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
