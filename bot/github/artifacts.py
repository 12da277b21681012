"""The files that a workflow run uploaded."""

from contextlib import AbstractContextManager
from datetime import datetime
from typing import IO

from bot.github.client import GitHub
from bot.github.model import Model


class Artifact(Model):
    id: int
    name: str
    size_in_bytes: int
    expired: bool
    created_at: datetime | None = None


def of_run(github: GitHub, run_id: int) -> list[Artifact]:
    """Those of every attempt. GitHub does not say which job uploaded each."""
    listed = github.pages(f"/actions/runs/{run_id}/artifacts", "artifacts")
    return [Artifact.model_validate(each) for each in listed]


def download(github: GitHub, artifact_id: int) -> AbstractContextManager[IO[bytes]]:
    """A zip, unless it was uploaded unarchived. Raises NotFound once it has expired."""
    return github.download(f"/actions/artifacts/{artifact_id}/zip")
