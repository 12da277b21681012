"""What GitHub remembers of a branch's past: its CI runs, and the pull requests that landed."""

from collections.abc import Iterator

from bot.github.actions import WorkflowRun
from bot.github.client import GitHub


def runs_on(github: GitHub, workflow_id: int, branch: str) -> Iterator[WorkflowRun]:
    """A workflow's runs for a branch, newest first."""
    listed = github.pages(f"/actions/workflows/{workflow_id}/runs", "workflow_runs", branch=branch)
    return map(WorkflowRun.model_validate, listed)


def pull_that_landed(github: GitHub, sha: str) -> int | None:
    merged = (each for each in github.get(f"/commits/{sha}/pulls") if each["merged_at"])
    return next((each["number"] for each in merged), None)
