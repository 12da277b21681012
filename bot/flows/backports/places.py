"""How many of Sheriff's pull requests a synced branch takes, and who waits for a place."""

from collections.abc import Iterable

from bot.github.model import Pull
from bot.jobs import proposals
from bot.jobs.job import Context


def taken(context: Context, into_branch: Iterable[Pull], conflicted: bool) -> int:
    """Conflicted drafts have places of their own, so that they hold up no clean pick."""
    ours = (
        each for each in into_branch if each.state == "open" and context.github.is_own(each.author)
    )
    return sum(is_conflicted(context, each) == conflicted for each in ours)


def is_conflicted(context: Context, pull: Pull) -> bool:
    record = proposals.record_of(context, pull)
    is_unresolved = pull.draft or proposals.is_untouched(context, pull)
    return bool(record and record.conflicts) and is_unresolved


def note_waiting(context: Context, branch: str, waiting: bool) -> None:
    """By a sync that has gone beyond its plan."""
    context.state.put(f"waiting-for-a-place/{branch}", bool, waiting)


def join_queue(context: Context, branch: str) -> None:
    """Until the branch's sync has begun in earnest, there is only its schedule to wait for."""
    if is_anything_waiting(context, branch) is not None:
        note_waiting(context, branch, True)


def is_anything_waiting(context: Context, branch: str) -> bool | None:
    return context.state.get(f"waiting-for-a-place/{branch}", bool)
