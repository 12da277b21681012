"""Gathers the facts about a commit's CI. It writes nothing to GitHub, and decides nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache, cached_property, partial

from bot.ci.job_names import device_kind, sounds_like_summary
from bot.diagnosis.attribution import Precedents
from bot.diagnosis.bot_comments import is_one_of
from bot.diagnosis.ci import CiFacts, JobFacts, RunFacts, State, is_named, symptoms
from bot.evidence import failure_history
from bot.evidence.baseline import Baselines
from bot.evidence.change import Change
from bot.evidence.logs import Unread
from bot.evidence.misses import forget_misses, worth_retrying
from bot.evidence.outages import widespread
from bot.evidence.reading import Reader, rules_of
from bot.evidence.runs import jobs_in
from bot.evidence.unstable import UnstableJobs
from bot.github import actions, checks
from bot.github.actions import CiJob, WorkflowRun
from bot.github.api import Refused

_STATES = {
    None: State.RUNNING,
    "success": State.PASSED,
    "neutral": State.PASSED,
    "skipped": State.PASSED,
    "cancelled": State.CANCELLED,
    "stale": State.CANCELLED,
}
_MOMENT = timedelta(seconds=30)
_NEVER_STARTED = (
    "The workflow could not start, so none of its jobs ran. Its page names the mistake; "
    "a re-run will not cure it."
)


class Gatherer:
    """One look at one commit."""

    def __init__(self, change: Change) -> None:
        self._change, self._context = change, change.context
        self._reader = Reader(self._context)
        self._unstable = UnstableJobs(self._context)
        self._jobs_in = cache(partial(jobs_in, self._context))
        self._baseline = f"baseline/{change.sha}"
        self.baselines = Baselines(change, self._reader)

    @cached_property
    def runs(self) -> list[WorkflowRun]:
        github, ignored = self._context.github, self._context.policy.gate.ignore
        runs = actions.runs_of(github, self._change.sha)
        return [run for run in runs if not is_named((run.name, run.file), ignored)]

    @property
    def jobs(self) -> list[CiJob]:
        return [job for run in self.runs for job in self._jobs_in(run)]

    def facts(self) -> CiFacts:
        jobs = tuple(facts for run in self.runs for facts in self._of_run(run))
        if not self.baselines.failed:  # so that the next hiccup gets its retries too
            forget_misses(self._context.cache, self._baseline)
        return CiFacts(
            jobs=jobs, elsewhere=self._elsewhere(), runs=tuple(map(_run_facts, self.runs))
        )

    def of_job(self, run: WorkflowRun, job: CiJob) -> JobFacts:
        device, state = device_kind(job.name, job.labels), _state(job.conclusion)
        facts = JobFacts(job.title, job.html_url, state, job.name, device, run=_run_facts(run))
        if facts.state is not State.FAILED:
            return facts
        last_pass = partial(self.baselines.last_pass, run, job)
        found = self._reader.read(job, self._jobs_in(run), last_pass)
        if isinstance(found, Unread):
            facts = replace(facts, unread=found.reason, provisional=found.late)
        facts = replace(
            facts,
            readings=found.reports if isinstance(found, Unread) else tuple(found),
            unstable=self._unstable.include(run, job),
            timed_out=job.conclusion == "timed_out",
        )
        return facts if facts.unstable else self._with_precedents(facts, run, job)

    def _with_precedents(self, facts: JobFacts, run: WorkflowRun, job: CiJob) -> JobFacts:
        if not any(reading.failures for reading in facts.readings):
            return facts
        base = self.baselines.results(run, job)
        if base is None:
            return replace(facts, precedents=Precedents(None), provisional=self._may_recover)
        outages = widespread(self._change, job, symptoms(facts.readings, rules_of(self._context)))
        precedents = failure_history.precedents(self._change, job, facts.readings)
        precedents = replace(precedents, base=base, outages=outages)
        provisional = facts.provisional or self.baselines.late
        return replace(facts, precedents=precedents, provisional=provisional)

    @cached_property
    def _may_recover(self) -> bool:
        return worth_retrying(self._context.cache, self._baseline)

    def _of_run(self, run: WorkflowRun) -> Iterator[JobFacts]:
        """A run speaks for itself where its jobs don't account for how it ended."""
        listed = self._jobs_in(run)
        jobs = [self.of_job(run, job) for job in listed if not _is_echo(job, listed)]
        yield from jobs
        whole = _run_facts(run)
        ended_badly = whole.state in (State.FAILED, State.CANCELLED)
        if ended_badly and all(job.state is State.PASSED for job in jobs):
            reason = "The run failed, though none of its jobs did." if jobs else _NEVER_STARTED
            yield JobFacts(whole.title, whole.url, whole.state, unread=reason, run=whole)

    def _elsewhere(self) -> tuple[JobFacts, ...]:
        github, sha, policy = self._context.github, self._change.sha, self._context.policy
        try:
            found = checks.of_other_systems(github, sha)
        except Refused as refusal:
            title = f"Other systems' checks can't be listed. {refusal}"
            return (JobFacts(title, f"{github.repo.html_url}/commit/{sha}", State.FAILED),)
        return tuple(
            JobFacts(each.name, each.html_url, _state(each.conclusion))
            for each in found
            if not is_one_of(each.author, policy.merge_bots)
            and not is_named([each.name], policy.gate.ignore)
        )


def _is_echo(job: CiJob, siblings: Sequence[CiJob]) -> bool:
    """A summary job that fails at once, after a job that it needs. That job tells the story."""
    start, end = job.started_at, job.completed_at
    if not (job.failed and sounds_like_summary(job.name) and start and end):
        return False
    return end - start <= _MOMENT and any(
        each.conclusion != "success" and each.completed_at and each.completed_at <= start
        for each in siblings
        if not sounds_like_summary(each.name)
    )


def _run_facts(run: WorkflowRun) -> RunFacts:
    unapproved = run.conclusion == "action_required"
    state = State.RUNNING if unapproved else _state(run.conclusion)
    return RunFacts(run.name or run.path, run.html_url, state, run.file, run.event, unapproved)


def _state(conclusion: str | None) -> State:
    return _STATES.get(conclusion, State.FAILED)
