from collections.abc import Iterator
from typing import Any

from pydantic import AliasPath, Field

from bot.config.policy import Policy
from bot.flows.pull_checks.review import NoticePull, NoticeResult
from bot.flows.pull_checks.summaries import NotePull, summary_of
from bot.github.actions import CiJob, WorkflowRun
from bot.github.checks import Check
from bot.jobs.job import Job
from handlers.events.payloads import Event, PullEvent
from handlers.events.router import on

_FAILED = ("failure", "timed_out", "startup_failure", "error")


class JobEvent(Event):
    event = "workflow_job"
    job: CiJob = Field(validation_alias="workflow_job")
    attempt: int = Field(1, validation_alias=AliasPath("workflow_job", "run_attempt"))


class RunEvent(Event):
    event = "workflow_run"
    run: WorkflowRun = Field(validation_alias="workflow_run")


class CheckEvent(Event):
    event = "check_run"
    check: Check = Field(validation_alias="check_run")
    sha: str = Field(validation_alias=AliasPath("check_run", "head_sha"))


class _SuiteEvent(Event):
    event = "check_suite"
    sha: str = Field(validation_alias=AliasPath("check_suite", "head_sha"))


class StatusEvent(Event):
    event = "status"
    sha: str
    state: str


class PullChangedEvent(PullEvent):
    changes: dict[str, Any] = Field(default_factory=dict)


def follows_ci(policy: Policy) -> bool:
    return policy.diagnosis.automatic or policy.gate.enabled


@on(JobEvent, "completed")
def notice_job(event: JobEvent, policy: Policy) -> Iterator[Job]:
    """A first attempt's passing jobs, of which there are hundreds, can wait for their run."""
    job, is_rerun = event.job, event.attempt > 1
    if follows_ci(policy) and (job.failed or is_rerun):
        yield NoticeResult(
            repo=event.repo,
            sha=job.head_sha,
            failed=job.failed,
            in_run=job.run_id,
            is_rerun=is_rerun,
        )


@on(RunEvent, "completed")
def notice_run(event: RunEvent, policy: Policy) -> Iterator[Job]:
    run = event.run
    if follows_ci(policy) and not run.is_sheriffs:
        failed = run.conclusion in _FAILED
        yield NoticeResult(
            repo=event.repo, sha=run.head_sha, failed=failed, ended_run=run.id, told=run
        )


@on(CheckEvent, "completed")
def notice_check(event: CheckEvent, policy: Policy) -> Iterator[Job]:
    if follows_ci(policy) and not event.check.is_ci_job:
        failed = event.check.conclusion in _FAILED
        yield NoticeResult(repo=event.repo, sha=event.sha, failed=failed, by=event.check.author)


@on(CheckEvent, "rerequested")
@on(_SuiteEvent, "rerequested")
def look_again(event: CheckEvent | _SuiteEvent, policy: Policy) -> Iterator[Job]:
    """GitHub sends these only to the App whose checks they are."""
    yield NoticeResult(repo=event.repo, sha=event.sha, failed=True, is_rerun=True)


@on(StatusEvent)
def notice_status(event: StatusEvent, policy: Policy) -> Iterator[Job]:
    if follows_ci(policy) and event.state != "pending":
        yield NoticeResult(repo=event.repo, sha=event.sha, failed=event.state in _FAILED)


@on(PullChangedEvent, "opened", "reopened", "synchronize", "edited", "closed")
def follow_pull(event: PullChangedEvent, policy: Policy) -> Iterator[Job]:
    """The dashboard's summary rides with the job that follows CI, where there is one."""
    pull, told = event.pull, summary_of(event.pull)
    changes = event.changes.keys() if event.action == "edited" else {"base"}
    if follows_ci(policy) and event.action != "closed" and "base" in changes:
        is_new, sha = event.action == "opened", pull.head.sha
        yield NoticePull(repo=event.repo, number=pull.number, sha=sha, is_new=is_new, told=told)
    elif changes & {"base", "title"}:
        yield NotePull(repo=event.repo, told=told)
