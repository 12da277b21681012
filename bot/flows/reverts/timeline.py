"""CI's results along a branch as they stand now, fetched only as far back as they are wanted."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice

from bot.ci.job_keys import JobKey
from bot.ci.job_names import may_stand_for
from bot.ci.results import CheckResult, JobFailure, JobResult, State, Status
from bot.evidence.ci_history import CiHistory
from bot.evidence.landings import fetch_tip
from bot.evidence.latest import RunJobs
from bot.evidence.news import version_of_workflow
from bot.github.actions import WorkflowRun
from bot.github.heads import branch_tested_by
from bot.history.renames import renames_between
from bot.history.revisions import changed_files
from bot.jobs.job import Context
from bot.logs.failure import Failure
from bot.trunk.breakage import AffectedJob, Breakage, JobHealth, job_health
from bot.trunk.results import FailedShard, Followed, Sample, TrunkCommits, TrunkFailure, sample

_MOST_COMMITS = 1000
_RUN_ITSELF = ""  # in place of a job's name
_RUN_FAILED = "The workflow failed with no failed job to show for it. Its page names the mistake."


class Timeline:
    def __init__(self, context: Context, release: str | None, by_news: bool = False) -> None:
        """Of a release branch, or else of trunk.

        With `by_news`, a job's health is read again only if there is news of its workflow.
        """
        self.release, self.branch = release, release or context.github.repo.default_branch
        self.late = False  # whether a log that is needed may yet appear
        self.ci = CiHistory(context, self.branch)
        self._context, self._by_news = context, by_news
        self._runs = cache(self._list_runs)
        self.renamed = cache(self._renamed)

    @cached_property
    def tip(self) -> str:
        return fetch_tip(self._context, self._context.github, self.branch)

    @cached_property
    def line(self) -> TrunkCommits:
        window = ("--first-parent", f"--max-count={_MOST_COMMITS}", self.tip, "--")
        return TrunkCommits(self._context.mirror.repository.run("rev-list", *window).text.split())

    def failures_in(
        self, workflow: int, run_id: int
    ) -> list[tuple[JobResult | None, TrunkFailure]]:
        """Empty unless the run tested the branch. A failure of the run itself has no result."""
        found: list[tuple[JobResult | None, TrunkFailure]] = []
        for listed in self.listed(workflow, run_id):
            keys = (key for key, jobs in listed.by_key.items() if any(job.failed for job in jobs))
            for result in (self.ci.result(listed, key) for key in keys):
                found += ((result, each) for each in self._failures(listed, result))
            if failure := _of_run_itself(listed).failure:
                found.append((None, failure))
        return found

    def listed(self, workflow: int, run_id: int) -> list[RunJobs]:
        """The run with its jobs, if it tested the branch."""
        return [self.ci.in_run(run) for run in self._runs(workflow) if run.id == run_id]

    def since(self, shard: FailedShard, followed: Followed, named_at: str) -> list[Sample]:
        """That job's results, newest first, down to the one at `shard`."""
        return list(self._samples(shard, followed, named_at, earlier=False))

    def before(self, shard: FailedShard, followed: Followed, named_at: str) -> Iterator[Sample]:
        return self._samples(shard, followed, named_at, earlier=True)

    def health_of_jobs(self, breakage: Breakage) -> list[JobHealth]:
        return [self._health_of(spot, breakage) for spot in breakage.spots]

    def has_lost_workflow(self, shard: FailedShard) -> bool:
        """Some workflows, such as that of GitHub Pages, never had a file."""
        read, file = self._context.mirror.repository.read, shard.file
        return bool(file and read(self.tip, file) is None and read(shard.sha, file))

    def _health_of(self, spot: AffectedJob, breakage: Breakage) -> JobHealth:
        cache, workflow = self._context.cache, spot.last.workflow
        version = version_of_workflow(cache, self.branch, workflow) if self._by_news else None
        with self._context.github.reusing(version):
            job = job_health(spot, self.since(spot.last, *breakage.followed))
            return job if job.cleared else replace(job, gone=self._gone_at(job.spot.last))

    def _gone_at(self, shard: FailedShard) -> str | None:
        """A commit at which the job has been renamed or removed.

        A computed matrix may leave it out just once, so CI's own files must have changed too.
        """
        if self.has_lost_workflow(shard):
            return self.tip
        runs, mark = self._runs(shard.workflow), self.line.order(shard.sha, shard.run_id)
        event = next((run.event for run in runs if run.id == shard.run_id), None)
        later = (run for run in runs if self._order(run) < mark and event in (None, run.event))
        run = next((each for each in later if each.conclusion in ("success", "failure")), None)
        if not (run and run.conclusion == "success" and shard.sha in self.line):
            return None
        listed = self.ci.in_run(run)
        is_listed = any(map(shard.is_of, listed.by_key))
        if is_listed or may_stand_for((job.name for job in listed.skipped), shard.job):
            return None
        changed = changed_files(self._context.mirror.repository, shard.sha, run.head_sha)
        return run.head_sha if any(path.startswith(".github/") for path in changed) else None

    def _renamed(self, followed: Followed, named_at: str, sha: str) -> Followed:
        """As another commit names it. A force push may have taken either away."""
        repository = self._context.mirror.repository
        if not followed.test or sha == named_at or len(repository.commits([named_at, sha])) < 2:
            return followed
        test = renames_between(repository, named_at, sha, [followed.test]).of_test(followed.test)
        return followed if test == followed.test else Followed.of_test(test, followed.step)

    def _samples(
        self, shard: FailedShard, followed: Followed, named_at: str, earlier: bool
    ) -> Iterator[Sample]:
        mark = self.line.order(shard.sha, shard.run_id)
        for run in (e for e in self._runs(shard.workflow) if (self._order(e) > mark) == earlier):
            listed = self.ci.in_run(run)
            keys = [key for key in listed.by_key if shard.is_of(key) and listed.shards(key)]
            if keys:
                yield from (self._sample(listed, key, followed, named_at) for key in keys)
            elif run.conclusion is None:
                yield Sample(run.head_sha, run.id, Status.UNKNOWN, running=True)
            elif shard.job == _RUN_ITSELF:
                yield _of_run_itself(listed)

    def _sample(self, listed: RunJobs, key: JobKey, followed: Followed, named_at: str) -> Sample:
        result = self.ci.result(listed, key)
        failures = list(self._failures(listed, result))
        if result.state is not State.PASSED:
            followed = self.renamed(followed, named_at, result.sha)
        found = sample(result, failures, followed)
        if followed.test and found.status is not Status.PASSED and not found.failure:
            found = sample(self.ci.with_coverage(result), failures, followed)
        allowed = (self._may_fail(listed, e) for e in result.shards if e.state is State.FAILED)
        is_waived = result.state is State.FAILED and all(allowed)
        return replace(found, status=Status.PASSED) if is_waived else found

    def _list_runs(self, workflow: int) -> list[WorkflowRun]:
        runs = [run for run in self.ci.on_branch(workflow) if branch_tested_by(run) == self.branch]
        return sorted((run for run in runs if run.head_sha in self.line), key=self._order)

    def _order(self, run: WorkflowRun) -> tuple[int, int]:
        return self.line.order(run.head_sha, run.id)

    def _failures(self, listed: RunJobs, result: JobResult) -> Iterator[TrunkFailure]:
        """One for each thing to follow. A failure that can't be read yet gives none."""
        key, identities, file = result.key, set(), listed.run.path
        for shard in (each for each in result.shards if each.state is State.FAILED):
            if self._may_fail(listed, shard) or self.ci.is_echo(shard, listed):
                continue
            self.late |= shard.provisional
            where = (result.sha, result.run.id, shard.title, shard.url, shard.machine)
            ended = self.ci.jobs[shard.url].completed_at
            at = ended.timestamp() if ended else None
            for seen in () if shard.provisional else _explained(shard):
                failure = TrunkFailure(
                    seen, FailedShard(key.workflow, key.name, *where, key.hardware, at, file)
                )
                if failure.followed.identity not in identities:
                    identities.add(failure.followed.identity)
                    yield failure

    def _may_fail(self, listed: RunJobs, shard: CheckResult) -> bool:
        """`continue-on-error` shows only in a run that passes, so a recent one is asked too."""
        run, depth = listed.run, self._context.policy.diagnosis.baseline_commits
        earlier = (e for e in self._runs(run.workflow_id) if self._order(e) > self._order(run))
        passed = (each for each in islice(earlier, depth) if each.conclusion == "success")
        return shard.unstable or any(
            twin.failed and twin.name == shard.name
            for each in islice(passed, 1)
            for twin in self.ci.in_run(each).jobs
        )


def _explained(shard: CheckResult) -> list[JobFailure]:
    failures = [each for each in shard.failures if not each.minor]
    if shard.timed_out:
        failures = [each for each in failures if each.key or each.test or each.infrastructure]
        return failures or [_unexplained("The job ran out of time.")]
    return failures or [
        _unexplained(f"The job failed. {shard.unread or 'Its log shows no error.'}")
    ]


def _of_run_itself(listed: RunJobs) -> Sample:
    run, status = listed.run, Status.PASSED if listed.jobs else Status.UNKNOWN
    if run.conclusion not in ("failure", "startup_failure") or any(j.failed for j in listed.jobs):
        return Sample(run.head_sha, run.id, status)
    where = (run.head_sha, run.id, run.name or run.path, run.html_url)
    failure = TrunkFailure(
        _unexplained(_RUN_FAILED), FailedShard(run.workflow_id, _RUN_ITSELF, *where, file=run.path)
    )
    return Sample(run.head_sha, run.id, Status.FAILED, failure, job_failed=True)


def _unexplained(sentence: str) -> JobFailure:
    return JobFailure(Failure(sentence, 0, (sentence,)), cause=None, key=None)
