"""Weighs what a branch's history says against what its files show."""

from collections.abc import Sequence
from itertools import pairwise

from bot.git.merge import Merge, Unmergeable, merge_trees
from bot.git.repository import Commit, Repository
from bot.history.branch import BranchHistory
from bot.picking.apply import CommitDiff, Tip, read_changes


def already_there(
    repository: Repository, source: Commit, merge: Merge, tip: Tip, target: BranchHistory | None
) -> str | None:
    """The commit that shows that `tip` has `source`, given the `merge` that would pick it."""
    holder = target.holder(source) if target else None
    if tip.is_unchanged_by(merge):
        return holder.sha if holder else tip.commit
    if holder and (merge.conflicts or not is_undone(repository, holder, tip.commit)):
        return holder.sha  # an edited backport conflicts with its source, and some apply twice
    return None


def is_undone(repository: Repository, commit: Commit, branch: str) -> bool:
    """Nothing is left of what it changed: someone reverted it, whether or not they said so."""
    if not commit.parents:
        return False
    [change], tip = read_changes(repository, [commit.sha], branch)
    is_empty = change.before and change.before.tree == change.stored.tree
    try:
        return not is_empty and tip.is_unchanged_by(change.undo(repository, tip.tree))
    except Unmergeable:
        return False


def is_there_as_one(repository: Repository, changes: Sequence[CommitDiff], tip: Tip) -> bool:
    """The branch has the sum of consecutive commits, as after a squash, if not each step."""
    start, end = changes[0].before, changes[-1].stored.tree
    in_a_row = all(new.stored.parents[:1] == (old.sha,) for old, new in pairwise(changes))
    if len(changes) < 2 or not in_a_row or start is None or start.tree == end:
        return False
    return tip.is_unchanged_by(merge_trees(repository, start.commit, tip.tree, end))
