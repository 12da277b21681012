"""Gathers the facts about a commit's CI. It writes nothing to GitHub, and decides nothing."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from bot.ci.job_keys import JobKey
from bot.ci.job_names import is_named
from bot.ci.results import CheckResult, JobResult, State
from bot.diagnosis.assessment import CiFacts, FailedJob
from bot.diagnosis.bot_comments import is_one_of
from bot.errors import BadInput, TryLater
from bot.evidence.baseline import baselines
from bot.evidence.change import Change
from bot.evidence.check_results import check_result, run_result, state_of
from bot.evidence.ci_history import CiHistory
from bot.evidence.failure_history import failure_history
from bot.evidence.latest import RunJobs
from bot.evidence.misses import forget_misses, worth_retrying
from bot.evidence.news import News
from bot.evidence.reading import raise_if_rate_limited
from bot.git.repository import GitFailed
from bot.github import checks
from bot.github.actions import CiJob, WorkflowRun
from bot.github.refusals import Refused
from bot.history.revisions import Revisions

log = logging.getLogger(__name__)
_NEVER_STARTED = (
    "The workflow could not start, so none of its jobs ran. Its page names the mistake; "
    "a re-run will not cure it."
)


class Gatherer:
    """One look at one commit."""

    def __init__(self, change: Change, news: News | None = None) -> None:
        self._change, self._context, self._news = change, change.context, news
        self._misses = f"baseline/{change.sha}"
        self._lookup_failed = False
        self.ci = CiHistory(self._context, change.branch, change.pull, news)

    @cached_property
    def runs(self) -> list[RunJobs]:
        runs, ignored = self.ci.runs, self._context.policy.gate.ignore
        return runs.latest(runs.judged_at(self._change.sha, ignored))

    @property
    def jobs(self) -> list[CiJob]:
        return [job for listed in self.runs for job in listed.jobs]

    def facts(self) -> CiFacts:
        jobs: list[CheckResult] = []
        failed: list[FailedJob] = []
        for listed in self.runs:
            own = [self.failed_job(listed, key) for key in _failed_keys(listed)]
            failed += own
            jobs += self._checks(listed, own)
        if not self._lookup_failed:  # so that the next hiccup gets its retries too
            forget_misses(self._context.cache, self._misses)
        runs = tuple(map(run_result, self.runs))
        return CiFacts(tuple(jobs), self._elsewhere(), runs, tuple(failed))

    def facts_of_job(self, run: WorkflowRun, job: CiJob) -> CiFacts:
        """Of one failed job, with the shards that it shares its tests with."""
        failed = self.failed_job(
            self.ci.with_job(run, job), JobKey.of(run.workflow_id, job.name, job.labels)
        )
        return CiFacts(failed.result.shards, failed=(failed,))

    def failed_job(self, listed: RunJobs, key: JobKey) -> FailedJob:
        """Whatever goes wrong with the base, the failures are still worth telling of."""
        try:
            if not self._lookup_failed:
                return self._compared(listed, key)
        except Exception as error:
            self._fail(error)
        result = self._without_echoes(listed, self.ci.result(listed, key, self._from_head(key)))
        return FailedJob(_provisional(result, self._may_recover), baselines=None)

    def _compared(self, listed: RunJobs, key: JobKey) -> FailedJob:
        change, ci = self._change, self.ci
        if (guess := change.revisions(listed.run)) is None:
            return FailedJob(
                self._without_echoes(listed, ci.result(listed, key, self._from_head(key)))
            )
        on_base = ci.counterpart(key, guess.tested_base, self._keys)
        result = self._without_echoes(listed, ci.result(listed, key, (on_base, guess.tested_base)))
        if all(shard.unstable or shard.state is not State.FAILED for shard in result.shards):
            return FailedJob(result)
        accounts = (shard.account for shard in result.shards if shard.account)
        checkouts = [each for account in accounts for each in account.checkouts]
        revisions = change.revisions(listed.run, checkouts) or guess
        found = baselines(ci, change, result, on_base, revisions) if result.failures else []
        executions = {ci.jobs[shard.url].execution for shard in result.shards}
        history = failure_history(change, result, executions)
        # On a green base a plain failure is new, and then it is no matter what else ran.
        is_plain = result.has_result and not any(each.may_be_machine for each in result.failures)
        on_green = (
            len(found) == 1
            and found[0].current
            and not found[0].twins
            and found[0].result.state is State.PASSED
        )
        if result.gaps and not (is_plain and on_green and not history.flakes):
            last_pass = on_base, revisions.tested_base
            result = ci.with_coverage(result, last_pass, self._tests_of(revisions))
        late = any(shard.provisional for each in found for shard in each.result.shards)
        return FailedJob(_provisional(result, late), found, history)

    @cached_property
    def _keys(self) -> set[JobKey]:
        return {key for run in self.runs for key in run.by_key}

    def _from_head(self, key: JobKey) -> tuple[JobKey, str]:
        return key, self._change.sha

    def _tests_of(self, revisions: Revisions) -> dict[str, int]:
        """Those of the merge that CI tested."""
        head, base, fork = (
            Counter(self.ci.tests_at(sha))
            for sha in (revisions.head, revisions.tested_base, revisions.merge_base)
        )
        return dict(head + base - fork)

    def _without_echoes(self, listed: RunJobs, result: JobResult) -> JobResult:
        shards = (each for each in result.shards if not self.ci.is_echo(each, listed))
        return replace(result, shards=tuple(shards))

    def _fail(self, error: Exception) -> None:
        raise_if_rate_limited(error)
        self._lookup_failed = True
        expected = isinstance(error, BadInput | TryLater)
        log.warning("No baseline for %s: %s", self._change.sha, error, exc_info=not expected)
        if isinstance(error, GitFailed):
            self._context.mirror.discard_if_damaged()

    @cached_property
    def _may_recover(self) -> bool:
        return worth_retrying(self._context.cache, self._misses)

    @staticmethod
    def _checks(listed: RunJobs, failed: Sequence[FailedJob]) -> Iterator[CheckResult]:
        """A run speaks for itself where its jobs don't account for how it ended."""
        run, keys = run_result(listed), {each.result.key for each in failed}
        read = {shard.url: shard for each in failed for shard in each.result.shards}
        for key, jobs in listed.by_key.items():
            read |= {} if key in keys else {job.html_url: check_result(job, run) for job in jobs}
        yield from (read[job.html_url] for job in listed.jobs if job.html_url in read)
        ended_badly = run.state in (State.FAILED, State.CANCELLED)
        if ended_badly and all(each.state is State.PASSED for each in read.values()):
            reason = "The run failed, though none of its jobs did." if read else _NEVER_STARTED
            yield CheckResult(run.title, run.url, run.state, unread=reason, run=run)

    def _elsewhere(self) -> tuple[CheckResult, ...]:
        github, sha, policy = self._context.github, self._change.sha, self._context.policy
        try:
            with github.reusing(self._news.version_of_other_systems if self._news else None):
                found = checks.of_other_systems(github, sha)
        except Refused as refusal:
            title = f"Other systems' checks can't be listed. {refusal}"
            return (CheckResult(title, f"{github.repo.html_url}/commit/{sha}", State.FAILED),)
        return tuple(
            CheckResult(each.name, each.html_url, state_of(each.conclusion))
            for each in found
            if not is_one_of(each.author, policy.merge_bots)
            and not is_named([each.name], policy.gate.ignore)
        )


def _failed_keys(listed: RunJobs) -> list[JobKey]:
    return [
        key
        for key, jobs in listed.by_key.items()
        if any(state_of(job.conclusion) is State.FAILED for job in jobs)
    ]


def _provisional(result: JobResult, provisional: bool) -> JobResult:
    shards = (
        replace(each, provisional=True)
        if provisional and each.failures and not each.unstable
        else each
        for each in result.shards
    )
    return replace(result, shards=tuple(shards))
