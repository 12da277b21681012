"""What the merge gate must know beyond a commit's newest runs."""

from collections.abc import Sequence
from urllib.parse import quote

from bot.github.actions import Run
from bot.github.api import NotFound
from bot.github.client import GitHub


def tip_of(github: GitHub, branch: str) -> str | None:
    try:
        return str(github.get(f"/git/ref/heads/{quote(branch)}")["object"]["sha"])
    except NotFound:
        return None


def unskipped(github: GitHub, newest: Sequence[Run]) -> list[Run]:
    """A run that was skipped, as on a label, must not hide the one before it that failed."""
    if all(run.conclusion != "skipped" for run in newest):
        return list(newest)
    listed = github.pages("/actions/runs", "workflow_runs", head_sha=newest[0].head_sha)
    real = {
        _line(run): run
        for run in sorted(map(Run.model_validate, listed), key=lambda run: run.id)
        if run.conclusion != "skipped"
    }
    return [real.get(_line(run), run) for run in newest]


def _line(run: Run) -> tuple[object, ...]:
    return run.workflow_id, run.event, run.head_branch
