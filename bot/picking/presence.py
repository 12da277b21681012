"""Whether a pick is needed: what a branch's history says, against what the merge shows."""

from bot.git.merge import Merge
from bot.git.repository import Commit
from bot.history.branch import BranchHistory
from bot.history.landing import Landing
from bot.picking.apply import Tip


def already_there(
    source: Commit, merge: Merge, tip: Tip, target: BranchHistory | None
) -> str | None:
    """The commit that shows that `tip` has `source`, given the `merge` that would pick it."""
    holder = target.holder(source) if target else None
    if tip.is_unchanged_by(merge):
        return holder.sha if holder else tip.commit
    # An edited backport conflicts with its source, and some apply twice.
    if not (target and (holder or target.held_parts(source))):
        return None
    status = target.status(Landing((source,)))
    return (holder or status.holder or source).sha if status.is_held else None
