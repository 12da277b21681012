"""What CI's logs say about a reverted change: at its commit, at its parent, and on its PR."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.ci import job_names
from bot.confirm.revert_ruling import OnParent
from bot.diagnosis import bot_comments
from bot.diagnosis.attribution import comparable
from bot.diagnosis.diagnose import combine, with_blame
from bot.diagnosis.finding import Finding
from bot.evidence.logs import Unread
from bot.evidence.reading import readings_of, rules_of
from bot.github import actions, comments, links
from bot.github.actions import CiJob
from bot.github.model import Pull
from bot.jobs.job import Context

_MOST_LOGS = 10  # of the landed commit
_MOST_SHARDS = 5  # of one job, on another commit
_MOST_CHARGES = 3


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
    """Stored within a job, like its parts."""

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
    read = {job: readings_of(context, job) for job in jobs[:_MOST_LOGS]}
    readings = [each for found in read.values() if not isinstance(found, Unread) for each in found]
    diagnosis = combine(readings, rules=rules_of(context))
    repository = context.mirror.repository
    source = partial(repository.read_text, head)
    findings = with_blame(diagnosis, repository.diff(base, head), source).findings
    by_title = {job.title: job for job in read}
    charges = [
        CitedFailure(_lighter(finding), by_title.get(finding.failures[0].source, jobs[0]))
        for finding in findings[:_MOST_CHARGES]
    ]
    unread = {
        job: found if isinstance(found, Unread) else Unread("Its log shows no failure.")
        for job, found in read.items()
        if isinstance(found, Unread) or not any(reading.failures for reading in found)
    }
    return RevertCase(
        base,
        head,
        cited,
        _with_precedents(context, charges, pull, base) if charges else (),
        tuple((job, why.reason) for job, why in unread.items()),
        left_out=len(jobs) - len(read) + len(findings) - len(charges),
        late=any(why.late for why in unread.values()),
    )


def _with_precedents(
    context: Context, charges: Iterable[CitedFailure], pull: Pull, base: str
) -> tuple[CitedFailure, ...]:
    at_parent = list(actions.jobs_of(context.github, base))
    at_pull = list(actions.jobs_of(context.github, pull.head.sha))
    ignored = _ignored_at_merge(context, pull) if any(job.failed for job in at_pull) else ""
    ignored_ids = {link.id for link in links.within(ignored, context.github.repo.html_url)}
    found = []
    for charge in charges:
        shards = _of_its_workflow(charge.job, _shards(charge.job, at_parent))
        # Every test that fails now must have failed then, or the change may have broken the rest.
        if same := _showing(context, charge.finding, shards, all):
            charge = replace(charge, on_parent="same-failure", parent_job=same)
        elif shards and all(job.conclusion == "success" for job in shards):
            charge = replace(charge, on_parent="passed", parent_job=shards[0])
        if same := _showing(context, charge.finding, _shards(charge.job, at_pull), any):
            was_ignored = same.id in ignored_ids or f"[{same.title}](" in ignored
            charge = replace(charge, pull_job=same, ignored=was_ignored)
        found.append(charge)
    return tuple(found)


def _shards(job: CiJob, others: Iterable[CiJob]) -> list[CiJob]:
    name = job_names.base_name(job.name)
    return [other for other in others if job_names.base_name(other.name) == name]


def _of_its_workflow(job: CiJob, namesakes: list[CiJob]) -> list[CiJob]:
    """Another workflow may run the same job, but every workflow has its own "build"."""
    same = [other for other in namesakes if other.workflow_name == job.workflow_name]
    return same or (namesakes if " " in job_names.base_name(job.name) else [])


def _showing(
    context: Context,
    finding: Finding,
    shards: Sequence[CiJob],
    enough: Callable[[Iterable[bool]], bool],
) -> CiJob | None:
    """A job that has one of the finding's failures, if the shards have `enough` of them."""
    seen: dict[str | None, CiJob] = {}
    for job in [each for each in shards if each.failed][:_MOST_SHARDS]:
        if not isinstance(readings := readings_of(context, job), Unread):
            failures = (failure for reading in readings for failure in reading.failures)
            seen = {comparable(failure, finding.cause): job for failure in failures} | seen
    seen.pop(None, None)
    matches = [seen.get(comparable(failure, finding.cause)) for failure in finding.failures]
    return next(filter(None, matches), None) if enough(map(bool, matches)) else None


def _ignored_at_merge(context: Context, pull: Pull) -> str:
    announcements = [
        comment.body
        for comment in comments.on(context.github, pull.number)
        if bot_comments.is_one_of(comment.author, context.policy.merge_bots)
        and bot_comments.starts_merge(comment.body)
    ]
    return bot_comments.ignored_checks(announcements[-1]) if announcements else ""


def _lighter(finding: Finding) -> Finding:
    """Less what only the diagnosis itself needed."""
    lead, *others = (replace(failure, context=(), frames=()) for failure in finding.failures)
    return replace(finding, failures=(lead, *(replace(each, evidence=()) for each in others)))
