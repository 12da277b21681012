"""From a commit and its runs to the pull requests that it heads."""

from collections.abc import Sequence

from bot.github import pulls
from bot.github.actions import WorkflowRun
from bot.github.client import GitHub
from bot.github.model import Pull
from bot.github.refusals import Refused


def branch_tested_by(run: WorkflowRun) -> str | None:
    """Runs for other events bear a branch's name while they test something else."""
    return run.head_branch if run.event in ("push", "schedule") else None


def pulls_at(github: GitHub, sha: str, runs: Sequence[WorkflowRun]) -> list[Pull]:
    """The open ones, or else the last closed. A run's own list of them is empty for a fork."""
    of_pulls = [run for run in runs if run.event.startswith("pull_request")]
    branches = {
        (run.head_branch, run.head_repo.partition("/")[0])
        for run in of_pulls
        if run.head_branch and run.head_repo
    }
    found = [pull for branch in sorted(branches) for pull in pulls.from_branch(github, *branch)]
    if not found and github.repo.default_branch not in map(branch_tested_by, runs):
        found = _associated(github, sha)
    headed = [pull for pull in found if pull.head.sha == sha]
    return [pull for pull in headed if pull.state == "open"] or headed[:1]


def _associated(github: GitHub, sha: str) -> list[Pull]:
    try:
        return [Pull.model_validate(each) for each in github.pages(f"/commits/{sha}/pulls")]
    except Refused:  # the commit is gone
        return []
