"""What GitHub remembers of a branch's past: its CI runs, and the pull requests that landed."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AliasPath, Field

from bot.github.actions import WorkflowRun
from bot.github.client import GitHub
from bot.github.model import Inner, Model, Pull


def runs_on(github: GitHub, workflow_id: int, branch: str) -> Iterator[WorkflowRun]:
    """A workflow's runs for a branch, newest first."""
    listed = github.pages(f"/actions/workflows/{workflow_id}/runs", "workflow_runs", branch=branch)
    return map(WorkflowRun.model_validate, listed)


def last_push_before(github: GitHub, branch: str, run: WorkflowRun) -> str | None:
    """The branch's tip when a run began, as far as its own runs show. Their ids only grow."""
    until = {"created": f"<={run.created_at:%Y-%m-%dT%H:%M:%SZ}"} if run.created_at else {}
    pushes = github.get("/actions/runs", branch=branch, event="push", per_page=30, **until)
    earlier = {e["id"]: str(e["head_sha"]) for e in pushes["workflow_runs"] if e["id"] < run.id}
    return earlier[max(earlier)] if earlier else None


def pull_that_landed(github: GitHub, sha: str) -> Pull | None:
    merged = (each for each in github.get(f"/commits/{sha}/pulls") if each["merged_at"])
    return next(map(Pull.model_validate, merged), None)


class NamedCommit(Model):
    sha: str
    author: Annotated[str | None, Inner] = Field(
        None, validation_alias=AliasPath("author", "login")
    )


def commit_named(github: GitHub, sha: str) -> NamedCommit:
    """By an id that may be abbreviated. GitHub also answers for the commits of forks."""
    return NamedCommit.model_validate(github.get(f"/commits/{sha}"))
