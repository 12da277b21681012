"""GitHub Actions: jobs and their logs."""

from contextlib import AbstractContextManager
from datetime import datetime
from typing import IO

from bot.github.client import GitHub
from bot.github.model import Model


class Step(Model):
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
    conclusion: str | None = None
    runner_name: str | None = None
    labels: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()


def job(github: GitHub, job_id: int) -> CiJob:
    return CiJob.model_validate(github.get(f"/actions/jobs/{job_id}"))


def log(github: GitHub, job_id: int) -> AbstractContextManager[IO[bytes]]:
    """Raises NotFound: with status 404 until the log is written, and 410 once it has expired."""
    return github.download(f"/actions/jobs/{job_id}/logs")
