"""A pull request's state for the release page, as far as GitHub's account of it goes."""

from bot.github.model import Pull
from bot.history.summary import one_line
from bot.store.pull_states import PullState


def as_it_says(pull: Pull) -> PullState:
    """What needs no further look."""
    return PullState(
        number=pull.number,
        title=one_line(pull.title),
        base=pull.base.ref,
        branch=pull.head.ref,
        head=pull.head.sha,
        state="open" if pull.state == "open" else "landed" if pull.merged_at else "closed",
        closed_at=pull.closed_at.timestamp() if pull.closed_at else None,
        seen_at=0,
    )
