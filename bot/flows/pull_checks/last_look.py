"""With no server, each look at a commit reads all of its CI afresh. So looks are kept few."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from bot.github.actions import WorkflowRun
from bot.jobs.job import Context

KEY = "last-look"
SECONDS_APART = 1800  # while a large CI is still running


@dataclass(frozen=True)
class _Look:
    at: float
    ended: frozenset[tuple[int, int]]  # runs, each with its attempt


def note(context: Context, sha: str, runs: Sequence[WorkflowRun]) -> None:
    if context.environment.is_serverless:
        ended = frozenset((run.id, run.run_attempt) for run in runs if run.conclusion)
        context.state.put(f"{KEY}/{sha}", _Look, _Look(time.time(), ended))


def saw_end_of(context: Context, run: WorkflowRun) -> bool:
    """Events queue up, so the first of a burst may have seen what the rest tell of."""
    look = _last(context, run.head_sha)
    return look is not None and (run.id, run.run_attempt) in look.ended


def next_due(context: Context, sha: str) -> float:
    look = _last(context, sha)
    return look.at + SECONDS_APART if look else 0


def _last(context: Context, sha: str) -> _Look | None:
    return context.state.get(f"{KEY}/{sha}", _Look) if context.environment.is_serverless else None
