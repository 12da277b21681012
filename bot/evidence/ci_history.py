"""The one reader of CI: what each job did at a commit, and along a branch."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from bot.ci.job_keys import JobKey, counterpart, may_be_shards
from bot.ci.job_names import may_stand_for, sounds_idle
from bot.ci.results import CheckResult, GapKind, JobResult, State
from bot.ci.workload import GreenRun, TestCounts, compared, runs_checks
from bot.errors import BadInput
from bot.evidence import check_results
from bot.evidence.latest import RunJobs, latest_jobs
from bot.evidence.logs import Unread
from bot.evidence.news import News
from bot.evidence.own_reruns import OwnReruns
from bot.evidence.reading import Reader, rules_of
from bot.evidence.runs import CiRuns
from bot.evidence.unstable import UnstableJobs
from bot.github import past
from bot.github.actions import CiJob, WorkflowRun
from bot.github.model import Pull
from bot.history.renames import count_tests
from bot.jobs.job import Context
from bot.logs.account import Account
from bot.logs.failure import Reading

# Runs for other events bear a branch's commit id while they test something else.
_TESTS_ITS_COMMIT = ("push", "schedule", "merge_group")
_MOST_RUNS = 100  # of a workflow on a branch: one call
_MOST_LOGS = 20  # of jobs that passed, to learn what one job runs

_Pass = tuple[RunJobs, list[CiJob]]  # a run, and the job's shards in it


def runs_in(context: Context, news: News | None = None) -> CiRuns:
    def left_early(job: CiJob) -> bool:
        account = Reader(context).passed(job).account
        return bool(account and account.left_early)

    own_reruns = partial(OwnReruns.of, context.state)
    return CiRuns(context.github, context.cache, news, own_reruns, left_early)


class CiHistory:
    """CI on one branch. Nothing is fetched until it is wanted, and then only once.

    Given a `pull`, its own runs never speak for the branch.
    """

    def __init__(
        self, context: Context, branch: str, pull: Pull | None = None, news: News | None = None
    ) -> None:
        self.runs = runs_in(context, news)
        self.jobs: dict[str, CiJob] = {}  # behind the address of each result so far
        self._context, self._branch, self._pull = context, branch, pull
        self._reader = Reader(context, is_interim=bool(news))
        self._unstable = UnstableJobs(context, is_interim=bool(news))
        self._results: dict[tuple[int, JobKey], JobResult] = {}
        self._passes: dict[Hashable, _Pass | Exception | None] = {}
        # Each of a commit's failed jobs asks the same, and there may be hundreds.
        self.on_branch, self.before = cache(self._list_runs), cache(self._before)
        self.in_run, self._listed_at = cache(self._in_run), cache(self._list_at)
        self.tests_at = cache(lambda sha: count_tests(context.mirror.repository, self._here(sha)))

    def latest(self, sha: str) -> list[RunJobs]:
        """All of a commit's CI as it stands, whatever started it."""
        return self.runs.latest(self.runs.at(sha))

    def at(self, sha: str, key: JobKey) -> list[JobResult]:
        """The job at a commit of the branch: a result for each event that ran it."""
        listed = self._listed_at(sha, key.workflow)
        return [
            self.result(each, key)
            for each in listed
            if each.shards(key) or each.run.conclusion is None
        ]

    def failed_twins(self, result: JobResult) -> tuple[JobResult, ...]:
        """The failed jobs of its run that may be its other shards."""
        listed = self.in_run(self.runs.run(result.run.id))
        failed = (key for key, jobs in listed.by_key.items() if any(job.failed for job in jobs))
        twins = (key for key in failed if may_be_shards(key, result.key))
        stable = (key for key in twins if any(job.failed for job in listed.shards(key)))
        return tuple(self.result(listed, key) for key in islice(stable, _MOST_LOGS))

    def _before(self, sha: str) -> list[str]:
        """The commit and those of its ancestors whose results may speak for it, nearest first."""
        depth = f"--max-count={self._context.policy.diagnosis.baseline_commits}"
        listing = ("--first-parent", depth, self._here(sha), "--")
        return self._context.mirror.repository.run("rev-list", *listing).text.split()

    def counterpart(self, key: JobKey, sha: str, siblings: Collection[JobKey] = ()) -> JobKey:
        """What the job is called on the branch. `siblings` are the jobs of its own commit."""
        for commit in self.before(sha):
            listed = self._listed_at(commit, key.workflow)
            if not listed and commit == sha and " " in key.name:
                listed = self._listed_at(commit)
            there = {key for each in listed for key in each.by_key}
            if found := counterpart(key, there, siblings):
                return found
        return key

    def _in_run(self, run: WorkflowRun) -> RunJobs:
        return next(latest_jobs([(self.runs.named(run), self.runs.jobs_in(run))]))

    def with_job(self, run: WorkflowRun, job: CiJob) -> RunJobs:
        """The run with this job in it, though a re-run may have taken its place since."""
        listed = self.in_run(run)
        if any(each.execution == job.execution for each in listed.jobs):
            return listed
        return replace(listed, jobs=(job, *(e for e in listed.jobs if e.name != job.name)))

    def result(
        self, listed: RunJobs, key: JobKey, last_pass: tuple[JobKey, str] | None = None
    ) -> JobResult:
        """One job of a run, with the logs of its failed shards read.

        Off the branch, give the key and the commit from which to look for its `last_pass`.
        """
        run = listed.run
        if (run.id, key) not in self._results:
            jobs = listed.by_key.get(key, []) if last_pass else listed.shards(key)
            shards = [self._shard(listed, job, last_pass or (key, run.head_sha)) for job in jobs]
            said = [each.account.had_secrets for each in shards if each.account]
            from_fork = run.event == "pull_request" and run.head_repo != self._context.github.name
            self._results[run.id, key] = JobResult(
                key=key,
                sha=run.head_sha,
                run=check_results.run_result(listed),
                shards=tuple(shards),
                had_secrets=next((each for each in said if each is not None), not from_fork),
                skipped_jobs=check_results.skipped_after(
                    [job for job in jobs if job.failed], listed.skipped
                ),
            )
        return self._results[run.id, key]

    def is_echo(self, shard: CheckResult, listed: RunJobs) -> bool:
        return check_results.is_echo(shard, self.jobs[shard.url], self.runs.jobs_in(listed.run))

    def readings(self, job: CiJob) -> list[Reading] | Unread:
        """What one failed job's log and reports say, compared with no other run."""
        return self._reader.read(job, self.runs.jobs_in(self.runs.run(job.run_id)), None)

    def account_of(self, job: CiJob) -> Account | None:
        """What a job that has ended ran, if its log can be read."""
        if not job.failed:
            return self._reader.passed(job).account
        found = self.readings(job)
        accounts = () if isinstance(found, Unread) else (each.account for each in found)
        return next(filter(None, accounts), None)

    def passing_twin(self, job: CiJob, key: JobKey, sha: str) -> CiJob | None:
        """A failed job's last pass on the branch, at that commit or before it."""
        steps = frozenset(step.name for step in job.failed_steps)
        _, shards = self._last_pass(key, sha, steps) or (None, [])
        return max(shards, key=lambda each: each.name == job.name, default=None)

    def with_coverage(
        self,
        result: JobResult,
        last_pass: tuple[JobKey, str] | None = None,
        tests: TestCounts | None = None,
    ) -> JobResult:
        """The result, checked against all that the job runs when it is green.

        That costs more logs, so ask only where it matters. `tests` are the tested commit's.
        """
        is_lone_pass = result.state is State.PASSED and len(result.shards) == 1
        if not (is_lone_pass or result.gaps):
            return result
        shards = (replace(each, account=self._account(each)) for each in result.shards)
        result = replace(result, shards=tuple(shards))
        if is_lone_pass:
            return result
        failed = frozenset(step.name for step in result.steps if step.log)
        green = self._green_run(
            *(last_pass or (result.key, result.sha)), failed, result.skipped_jobs
        )
        unsure = not green and any(gap.kind is GapKind.UNCOMPARED for gap in result.gaps)
        others = self._on_its_hardware(result) if unsure else []
        return compared(
            result, self.tests_at(result.sha) if tests is None else tests, green, others
        )

    def _shard(self, listed: RunJobs, job: CiJob, last_pass: tuple[JobKey, str]) -> CheckResult:
        self.jobs[job.html_url] = job
        check = check_results.check_result(job, check_results.run_result(listed))
        if check.state is not State.FAILED:
            return check
        siblings = self.runs.jobs_in(listed.run)
        found = self._reader.read(job, siblings, partial(self.passing_twin, job, *last_pass))
        check = check_results.with_log(check, job, found, rules_of(self._context))
        return replace(check, unstable=self._unstable.include(listed.run, job))

    def _account(self, shard: CheckResult) -> Account | None:
        if shard.state is not State.PASSED:
            return shard.account
        return self._reader.passed(self.jobs[shard.url]).account

    def _on_its_hardware(self, result: JobResult) -> list[Account]:
        """What the run's other jobs ran on the same kind of machine."""
        listed = self.in_run(self.runs.run(result.run.id)).by_key
        alike = (key for key in listed if key != result.key and key.hardware == result.key.hardware)
        others = [job for key in alike for job in listed[key]]
        ended = (job for job in others[:_MOST_LOGS] if job.failed or job.conclusion == "success")
        return list(filter(None, map(self.account_of, ended)))

    def _green_run(
        self, key: JobKey, sha: str, failed: frozenset[str], waiting: Collection[str]
    ) -> GreenRun | None:
        if (found := self._last_pass(key, sha, failed)) is None:
            return None
        listed, shards = found
        accounts = [self._reader.passed(job).account for job in shards[:_MOST_LOGS]]
        if not all(accounts):
            return None
        steps = set.intersection(*(set(job.skipped_steps) for job in shards))
        # In a run that failed, a job may have been skipped for that very reason.
        jobs = (job.name for job in listed.skipped if listed.run.conclusion == "success")
        tests = self.tests_at(listed.run.head_sha)
        checking = frozenset(e for e in waiting if sounds_idle(e) and self._checks_in(listed, e))
        return GreenRun(list(filter(None, accounts)), frozenset({*steps, *jobs}), tests, checking)

    def _checks_in(self, listed: RunJobs, name: str) -> bool:
        """Whether the job of that name ran a known check in this run."""
        ended = (job for job in listed.jobs if job.failed or job.conclusion == "success")
        job = next((each for each in ended if may_stand_for([name], each.name)), None)
        account = job and self.account_of(job)
        return bool(account and runs_checks(account))

    def _last_pass(self, key: JobKey, sha: str, steps: frozenset[str]) -> _Pass | None:
        """One that ran those steps. A lookup that has failed is not tried again for each shard."""
        if (asked := (key, sha, steps)) not in self._passes:
            try:
                self._passes[asked] = _first_pass(self._candidates(key, sha), key, steps)
            except Exception as error:
                self._passes[asked] = error
        if isinstance(found := self._passes[asked], Exception):
            raise found
        return found

    def _candidates(self, key: JobKey, sha: str) -> Iterator[RunJobs]:
        """The nearest commits' runs; then, however long it has been red, the newest green ones."""
        for commit in self.before(sha):
            yield from self._listed_at(commit, key.workflow)
        repository = self._context.mirror.repository
        passed = (r for r in self.on_branch(key.workflow) if r.conclusion == "success")
        known = (run for run in passed if self._counts(run) and repository.find(run.head_sha))
        earlier = (run for run in known if repository.is_ancestor(run.head_sha, sha))
        yield from map(self.in_run, islice(earlier, 3))

    def _list_at(self, sha: str, workflow: int | None = None) -> list[RunJobs]:
        stacked = self._pull and self._branch != self._context.github.repo.default_branch
        runs = self.runs.at(sha, (*_TESTS_ITS_COMMIT, *(["pull_request"] if stacked else [])))
        wanted = (run for run in runs if workflow in (None, run.workflow_id))
        return self.runs.latest(list(filter(self._counts, wanted)))

    def _list_runs(self, workflow: int) -> list[WorkflowRun]:
        """A workflow's recent runs for the branch, newest first."""
        listed = islice(past.runs_on(self._context.github, workflow, self._branch), _MOST_RUNS)
        return list(map(self.runs.as_others_left, listed))

    def _counts(self, run: WorkflowRun) -> bool:
        pull, source = self._pull, (run.head_repo, run.head_branch)
        if pull and source == (pull.head.repo, pull.head.ref):
            return False
        stacked = pull and source == (pull.base.repo, pull.base.ref)
        return run.event in _TESTS_ITS_COMMIT or bool(stacked and run.event == "pull_request")

    def _here(self, sha: str) -> str:
        mirror = self._context.mirror
        if (mirror.folder.exists() and mirror.repository.find(sha)) or mirror.fetch_commit(sha):
            return sha
        raise BadInput(f"GitHub no longer has the commit {sha[:7]}.")


def _first_pass(runs: Iterable[RunJobs], key: JobKey, steps: frozenset[str]) -> _Pass | None:
    for listed in runs:
        shards = listed.shards(key)
        ran_them = any(steps.isdisjoint(job.skipped_steps) for job in shards)
        if ran_them and all(job.conclusion == "success" for job in shards):
            return listed, shards
    return None
