from collections.abc import Iterator
from datetime import datetime

from pydantic import AliasPath, Field

from bot.config.policy import Policy
from bot.flows.reverts.results import NoteCommits, NoteResult, job_record, run_record
from bot.flows.reverts.watch import NoticeTrunkRun
from bot.github.actions import CiJob, WorkflowRun
from bot.github.heads import branch_tested_by
from bot.history.summary import CommitSummary
from bot.jobs.job import Job
from handlers.events.payloads import Event, PushEvent
from handlers.events.router import on


class _CiEvent(Event):
    trunk: str = Field(validation_alias=AliasPath("repository", "default_branch"))


class _JobEvent(_CiEvent):
    event = "workflow_job"
    workflow_job: CiJob
    branch: str | None = Field(None, validation_alias=AliasPath("workflow_job", "head_branch"))
    attempt: int = Field(1, validation_alias=AliasPath("workflow_job", "run_attempt"))


class _RunEvent(_CiEvent):
    event = "workflow_run"
    workflow_run: WorkflowRun
    workflow_name: str = Field("", validation_alias=AliasPath("workflow", "name"))
    at: datetime | None = Field(None, validation_alias=AliasPath("workflow_run", "updated_at"))


@on(_JobEvent, "completed")
def notice_trunks_job(event: _JobEvent, policy: Policy) -> Iterator[Job]:
    """A run may go on for hours after its first failure."""
    job = event.workflow_job
    if policy.watches(event.branch, event.trunk) and job.failed:
        yield NoticeTrunkRun(repo=event.repo, run_id=job.run_id, failed=True)


@on(_RunEvent, "completed")
def notice_trunks_run(event: _RunEvent, policy: Policy) -> Iterator[Job]:
    run = event.workflow_run
    if policy.watches(run.head_branch, event.trunk) and not run.is_sheriffs:
        yield NoticeTrunkRun(repo=event.repo, run_id=run.id, failed=run.conclusion != "success")


@on(_JobEvent, "completed")
def note_job(event: _JobEvent, policy: Policy) -> Iterator[Job]:
    if policy.watches(event.branch, event.trunk):
        yield NoteResult(repo=event.repo, of_job=job_record(event.workflow_job, event.attempt))


@on(_RunEvent, "requested", "completed")
def note_run(event: _RunEvent, policy: Policy) -> Iterator[Job]:
    run, branch = event.workflow_run, branch_tested_by(event.workflow_run)
    if branch and policy.watches(branch, event.trunk) and not run.is_sheriffs:
        yield NoteResult(repo=event.repo, of_run=run_record(run, event.workflow_name, event.at))
        if run.conclusion:
            is_trunk = branch == event.trunk
            yield NoteCommits(repo=event.repo, branch=branch, is_trunk=is_trunk, sha=run.head_sha)


@on(PushEvent)
def note_commits(event: PushEvent, policy: Policy) -> Iterator[Job]:
    """A push doesn't say which of several commits are first parents, or what it forced out."""
    if not (event.branch and policy.watches(event.branch, event.trunk)):
        return
    pushed = None
    if len(event.commits) == 1 and not event.forced and (commit := event.commits[0]).timestamp:
        at = commit.timestamp.timestamp()
        pushed = CommitSummary.of(event.repo, commit.id, commit.message, commit.author, at)
    yield NoteCommits(
        repo=event.repo,
        branch=event.branch,
        is_trunk=event.branch == event.trunk,
        before=event.before,
        pushed=pushed,
    )
