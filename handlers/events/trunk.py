from collections.abc import Iterator

from pydantic import AliasPath, Field

from bot.config.policy import Policy
from bot.flows.reverts.watch import NoticeTrunkRun
from bot.github.actions import CiJob, WorkflowRun
from bot.jobs.job import Job
from handlers.events.payloads import Event
from handlers.events.router import on


class _CiEvent(Event):
    trunk: str = Field(validation_alias=AliasPath("repository", "default_branch"))


class _JobEvent(_CiEvent):
    event = "workflow_job"
    workflow_job: CiJob
    branch: str | None = Field(None, validation_alias=AliasPath("workflow_job", "head_branch"))


class _RunEvent(_CiEvent):
    event = "workflow_run"
    workflow_run: WorkflowRun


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
