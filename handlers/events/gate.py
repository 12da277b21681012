from collections.abc import Iterator

from pydantic import AliasPath, Field

from bot.config.policy import Policy
from bot.diagnosis.bot_comments import ignored_checks, is_one_of
from bot.flows.pull_checks.merges import NoticeClosing, NoticePush
from bot.flows.pull_checks.notices import NoticeClosed, NoticeIgnored, NoticeStart
from bot.flows.pull_checks.review import ReportOnQueue
from bot.jobs.job import Job
from handlers.events.diagnosis import CheckEvent, JobEvent, RunEvent, StatusEvent, follows_ci
from handlers.events.payloads import CommentEvent, Event, PullEvent
from handlers.events.router import on


class _QueueEvent(Event):
    event = "merge_group"
    sha: str = Field(validation_alias=AliasPath("merge_group", "head_sha"))
    ref: str = Field(validation_alias=AliasPath("merge_group", "head_ref"))


@on(_QueueEvent, "checks_requested", "destroyed")
def follow_queue(event: _QueueEvent, policy: Policy) -> Iterator[Job]:
    if policy.gate.enabled:
        ref = event.ref.removeprefix("refs/heads/")
        yield ReportOnQueue(repo=event.repo, sha=event.sha, ref=ref)


@on(RunEvent, "requested", "in_progress")
def notice_run_start(event: RunEvent, policy: Policy) -> Iterator[Job]:
    if policy.gate.enabled and not event.run.is_sheriffs:
        for_merge = event.run.event in ("pull_request", "merge_group")
        yield NoticeStart(
            repo=event.repo, sha=event.run.head_sha, for_merge=for_merge, told=event.run
        )


@on(JobEvent, "queued")
def notice_rerun(event: JobEvent, policy: Policy) -> Iterator[Job]:
    """A re-run is not `requested`, and may wait hours for a runner before it is in progress."""
    if policy.gate.enabled and event.attempt > 1:
        yield NoticeStart(repo=event.repo, sha=event.job.head_sha)


@on(CheckEvent, "created")
def notice_check_start(event: CheckEvent, policy: Policy) -> Iterator[Job]:
    if policy.gate.enabled and not (event.check.is_ci_job or event.check.conclusion):
        yield NoticeStart(repo=event.repo, sha=event.sha, by=event.check.author)


@on(StatusEvent)
def notice_pending_status(event: StatusEvent, policy: Policy) -> Iterator[Job]:
    if policy.gate.enabled and event.state == "pending":
        yield NoticeStart(repo=event.repo, sha=event.sha)


@on(CommentEvent, "created")
def notice_ignored_checks(event: CommentEvent, policy: Policy) -> Iterator[Job]:
    wanted = policy.gate.warn_on_ignored and follows_ci(policy)
    trusted = event.issue.pull_url and is_one_of(event.comment.author, policy.merge_bots)
    if wanted and trusted and (announced := ignored_checks(event.comment.body)):
        yield NoticeIgnored(repo=event.repo, number=event.issue.number, announced=announced)


@on(PullEvent, "closed")
def notice_closing(event: PullEvent, policy: Policy) -> Iterator[Job]:
    if policy.gate.warn_on_ignored and follows_ci(policy):
        yield NoticeClosed(repo=event.repo, number=event.pull.number)


@on(PullEvent, "synchronize")
def notice_push(event: PullEvent, policy: Policy) -> Iterator[Job]:
    pull = event.pull
    if policy.merge.enabled and pull.updated_at:
        at = pull.updated_at.timestamp()
        yield NoticePush(repo=event.repo, number=pull.number, sha=pull.head.sha, at=at)


@on(PullEvent, "closed")
def end_waiting_merge(event: PullEvent, policy: Policy) -> Iterator[Job]:
    pull = event.pull
    if policy.merge.enabled and pull.closed_at and not pull.merged_at:
        yield NoticeClosing(repo=event.repo, number=pull.number, at=pull.closed_at.timestamp())
