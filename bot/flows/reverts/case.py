"""What CI's logs say about a reverted change: at its commit, at its parent, and on its PR."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from bot.ci.attribution import FailureHistory, attribute
from bot.ci.comparison import Baseline
from bot.ci.job_keys import JobKey
from bot.ci.job_names import base_name
from bot.ci.matching import fingerprint
from bot.ci.results import CheckResult, JobResult
from bot.ci.verdicts import Ground, Outcome, Verdict
from bot.confirm.revert_ruling import OnParent
from bot.diagnosis import bot_comments
from bot.diagnosis.diagnose import with_blame
from bot.diagnosis.finding import Diagnosis, Finding
from bot.diagnosis.grouping import group
from bot.evidence.ci_history import CiHistory
from bot.evidence.logs import Unread
from bot.evidence.reading import rules_of
from bot.github import comments, links
from bot.github.actions import CiJob
from bot.github.model import Pull
from bot.history.renames import renames_between
from bot.jobs.job import Context

_MOST_LOGS = 10  # of one commit
_MOST_CAUSES = 3


@dataclass(frozen=True)
class CitedFailure:
    """One cause that is held against the change."""

    finding: Finding
    job: CiJob
    on_parent: OnParent = "unknown"
    parent_job: CiJob | None = None
    pull_job: CiJob | None = None  # had the same failure on the pull request
    ignored: bool = False  # and the merge was told to ignore it
    experiment: str | None = None


@dataclass(frozen=True)
class RevertCase:
    """All that CI holds against a reverted change. It is stored, like its parts."""

    base: str
    head: str
    cited: bool  # whether the revert named the jobs, or Sheriff looked for them
    charges: tuple[CitedFailure, ...]
    unread: tuple[tuple[CiJob, str], ...]  # each with the reason
    left_out: int  # further logs and causes, beyond the limits
    late: bool  # a log may yet appear


def build_case(
    context: Context, pull: Pull, base: str, head: str, jobs: Sequence[CiJob], cited: bool
) -> RevertCase:
    ci = CiHistory(context, context.github.repo.default_branch)
    shards = {job: _shard(ci, job) for job in jobs[:_MOST_LOGS]}
    failures = [[e.failure for e in shard.failures if not e.minor] for _, shard in shards.values()]
    repository = context.mirror.repository
    diagnosis = Diagnosis(tuple(group(failures, rules_of(context))))
    source = partial(repository.read_text, head)
    findings = with_blame(diagnosis, repository.diff(base, head), source).findings
    verdicts = _against_parent(ci, context, base, [result for result, _ in shards.values()])
    job_of = {id(e.failure): job for job, (_, shard) in shards.items() for e in shard.failures}
    cited_failures = [
        _cited(ci, finding, job_of[id(finding.failures[0])], verdicts)
        for finding in findings[:_MOST_CAUSES]
    ]
    unread = {
        job: shard.unread or "Its log shows no failure."
        for job, (_, shard) in shards.items()
        if shard.unread or not shard.failures
    }
    return RevertCase(
        base,
        head,
        cited,
        _with_pulls_own(context, cited_failures, pull) if cited_failures else (),
        tuple(unread.items()),
        left_out=len(jobs) - len(shards) + len(findings) - len(cited_failures),
        late=any(shard.provisional for _, shard in shards.values()),
    )


def _shard(ci: CiHistory, job: CiJob) -> tuple[JobResult, CheckResult]:
    run = ci.runs.run(job.run_id)
    key = JobKey.of(run.workflow_id, job.name, job.labels)
    result = ci.result(ci.with_job(run, job), key, (key, run.head_sha))
    return result, next(e for e in result.shards if ci.jobs[e.url].execution == job.execution)


def _against_parent(
    ci: CiHistory, context: Context, parent: str, results: Iterable[JobResult]
) -> dict[int, Verdict]:
    """By the `id` of each failure."""
    verdicts: dict[int, Verdict] = {}
    for result in {(each.run.id, each.key): each for each in results}.values():
        tests = [each.test for each in result.failures if each.test]
        context.mirror.fetch_commit(result.sha)
        renames = renames_between(context.mirror.repository, result.sha, parent, tests)
        there = map(ci.with_coverage, ci.at(parent, ci.counterpart(result.key, parent)))
        found = attribute(
            result, [Baseline(each, renames=renames) for each in there], FailureHistory()
        )
        verdicts |= {id(seen.failure): verdict for seen, verdict in found.items()}
    return verdicts


def _cited(
    ci: CiHistory, finding: Finding, job: CiJob, verdicts: dict[int, Verdict]
) -> CitedFailure:
    """Every test that fails now must have failed then, or the change may have broken the rest."""
    own = [verdicts[id(failure)] for failure in finding.failures]
    new = next((each for each in own if each.outcome is Outcome.NEW), None)
    old = own[0] if all(each.ground is Ground.SAME_ON_BASE for each in own) else None
    cited, verdict = CitedFailure(_lighter(finding), job), old or new
    if not (verdict and verdict.witness):
        return cited
    on_parent: OnParent = "same-failure" if old else "passed"
    return replace(cited, on_parent=on_parent, parent_job=ci.jobs[verdict.witness.url])


def _with_pulls_own(
    context: Context, cited_failures: Iterable[CitedFailure], pull: Pull
) -> tuple[CitedFailure, ...]:
    """Finds each failure among the pull request's own, in whichever job had it there."""
    ci = CiHistory(context, pull.base.ref, pull)
    failed = [job for listed in ci.latest(pull.head.sha) for job in listed.jobs if job.failed]
    announced = _ignored_at_merge(context, pull) if failed else ""
    linked = {link.id for link in links.within(announced, context.github.repo.html_url)}

    def was_ignored(job: CiJob) -> bool:
        return job.id in linked or f"[{job.title}](" in announced

    @cache
    def keys_in(job: CiJob) -> set[str | None]:
        found = ci.readings(job)
        readings = () if isinstance(found, Unread) else found
        return {fingerprint(each) for reading in readings for each in reading.failures} - {None}

    def with_pulls_own(cited: CitedFailure) -> CitedFailure:
        name, keys = base_name(cited.job.name), set(map(fingerprint, cited.finding.failures))
        likeliest = sorted(
            failed, key=lambda job: (not was_ignored(job), base_name(job.name) != name)
        )
        same = next((job for job in likeliest[:_MOST_LOGS] if keys & keys_in(job)), None)
        return replace(cited, pull_job=same, ignored=bool(same and was_ignored(same)))

    return tuple(map(with_pulls_own, cited_failures))


def _ignored_at_merge(context: Context, pull: Pull) -> str:
    announcements = [
        comment.body
        for comment in comments.on(context.github, pull.number)
        if bot_comments.is_one_of(comment.author, context.policy.merge_bots)
        and bot_comments.starts_merge(comment.body)
    ]
    return bot_comments.ignored_checks(announcements[-1]) if announcements else ""


def _lighter(finding: Finding) -> Finding:
    """The finding, less what only the diagnosis itself needed."""
    lead, *others = (
        replace(failure, context=(), frames=(), detail=()) for failure in finding.failures
    )
    return replace(finding, failures=(lead, *(replace(each, evidence=()) for each in others)))
