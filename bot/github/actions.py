"""GitHub Actions: runs, their jobs, and the jobs' logs."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from hashlib import sha256
from pathlib import PurePosixPath
from typing import IO, Annotated

from pydantic import AliasPath, Field

from bot.github import checks
from bot.github.client import GitHub
from bot.github.model import Inner, Model, Text
from bot.github.refusals import Refused

# What Sheriff dispatches to confirm a failure. The file may have another name, but not the title.
_OWN_WORKFLOW, _OWN_TITLE = "sheriff.yml", re.compile(r"Sheriff [0-9a-f]{16}")
_MOST_LISTED = 1000
_CI_EVENTS = ("pull_request", "push", "merge_group", "schedule", "workflow_dispatch")


class JobStep(Model):
    name: str
    conclusion: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None


class CiJob(Model):
    id: int
    run_id: int
    name: str
    workflow_name: str | None = None
    head_sha: str
    html_url: str
    conclusion: str | None = None  # None until it ends
    started_at: datetime | None = None
    completed_at: datetime | None = None
    runner_name: str | None = None
    labels: tuple[str, ...] = ()
    steps: tuple[JobStep, ...] = ()

    @property
    def title(self) -> str:
        """As a pull request's list of checks shows it."""
        return f"{self.workflow_name} / {self.name}" if self.workflow_name else self.name

    @property
    def execution(self) -> str:
        """A key that a job shares with the copies that partial re-runs make of it."""
        times = [each and each.timestamp() for each in (self.started_at, self.completed_at)]
        traits = f"{self.run_id} {self.name} {times} {self.runner_name} {self.conclusion}"
        return sha256(traits.encode()).hexdigest()[:24]

    @property
    def failed(self) -> bool:
        return self.conclusion in ("failure", "timed_out")

    @property
    def skipped_steps(self) -> tuple[str, ...]:
        return tuple(step.name for step in self.steps if step.conclusion == "skipped")

    @property
    def failed_steps(self) -> list[JobStep]:
        """A step that runs out of time is marked as cancelled."""
        ended = ("failure", "timed_out", "cancelled")
        return [step for step in self.steps if step.conclusion in ended]


class WorkflowRun(Model):
    id: int
    name: Text = ""
    title: Text = Field("", validation_alias="display_title")
    workflow_id: int
    path: str
    event: str
    head_sha: str
    head_branch: str | None = None
    head_repo: str | None = Field(None, validation_alias=AliasPath("head_repository", "full_name"))
    html_url: str
    conclusion: str | None = None  # of the latest attempt; None until it ends
    run_attempt: int = 1
    started_by: Annotated[str | None, Inner] = Field(  # the latest attempt
        None, validation_alias=AliasPath("triggering_actor", "login")
    )
    created_at: datetime | None = None

    @property
    def file(self) -> str:
        """The name of the workflow's file."""
        return PurePosixPath(self.path.partition("@")[0]).name

    @property
    def is_sheriffs(self) -> bool:
        if self.event == "workflow_dispatch" and _OWN_TITLE.fullmatch(self.title):
            return True
        return self.name == "Sheriff" or self.file == _OWN_WORKFLOW


def run(github: GitHub, run_id: int) -> WorkflowRun:
    return WorkflowRun.model_validate(github.get(f"/actions/runs/{run_id}"))


def runs_of(github: GitHub, sha: str, events: Sequence[str] = ()) -> list[WorkflowRun]:
    """A commit's runs for these events, or for any, newest first and less Sheriff's own.

    A listing stops at 1,000, and runs for comments pile up on trunk's tip. So where there are
    more, each event is asked for by itself.
    """
    first = github.get("/actions/runs", head_sha=sha, per_page=100)
    listed = first["workflow_runs"]
    if len(listed) < first["total_count"] <= _MOST_LISTED:
        listed += github.pages("/actions/runs", "workflow_runs", head_sha=sha, page=2)
    elif first["total_count"] > _MOST_LISTED:
        for event in events or _CI_EVENTS:
            listed += github.pages("/actions/runs", "workflow_runs", head_sha=sha, event=event)
    runs = {each.id: each for each in map(WorkflowRun.model_validate, listed)}.values()
    wanted = (
        each for each in runs if not each.is_sheriffs and each.event in (events or [each.event])
    )
    return sorted(wanted, key=lambda each: -each.id)


def workflow_name(github: GitHub, workflow_id: int) -> str:
    return str(github.get(f"/actions/workflows/{workflow_id}")["name"])


def jobs_in(github: GitHub, run_id: int, attempt: int | None = None) -> list[CiJob]:
    """By default the latest attempt's. A partial re-run copies the jobs that it spares."""
    path = f"/actions/runs/{run_id}{f'/attempts/{attempt}' if attempt else ''}/jobs"
    listed = map(CiJob.model_validate, github.pages(path, "jobs"))
    # GitHub files a check that was made with a workflow's token among some run's jobs.
    return [e for e in listed if e.steps or e.runner_name or not checks.is_sheriffs(e.name)]


def job(github: GitHub, job_id: int) -> CiJob:
    return CiJob.model_validate(github.get(f"/actions/jobs/{job_id}"))


def log(github: GitHub, job_id: int) -> AbstractContextManager[IO[bytes]]:
    """Raises NotFound: with status 404 until the log is written, and 410 once it has expired."""
    return github.download(f"/actions/jobs/{job_id}/logs")


def rerun(github: GitHub, job_id: int) -> None:
    """Start a new attempt with this job and those that need it. GitHub refuses to do it twice."""
    github.post(f"/actions/jobs/{job_id}/rerun")


def rerun_failed(github: GitHub, run_id: int) -> None:
    """Likewise, with every job that failed or was cancelled."""
    github.post(f"/actions/runs/{run_id}/rerun-failed-jobs")


def rerun_all(github: GitHub, run_id: int) -> None:
    github.post(f"/actions/runs/{run_id}/rerun")


def why_not_rerun(github: GitHub, refusal: Refused) -> str:
    if refusal.lacks_permission and not github.has_workflow_token:
        return "Sheriff lacks the permission to re-run jobs. Grant it write access to Actions."
    return f"It could not be re-run. {refusal}"
