"""Takes commits back out of a branch. Like a pick, it writes objects but never a ref."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.git.objects import SHERIFF, Identity, write_commit
from bot.git.repository import Commit, Repository
from bot.history import messages
from bot.history.branch import BranchHistory
from bot.picking.apply import Tip, read_changes, resolve_all


class RevertOutcome(StrEnum):
    REVERTED = "reverted"
    CONFLICT = "conflict"
    ALREADY_REVERTED = "already-reverted"
    NOT_THERE = "not-there"


@dataclass(frozen=True)
class RevertResult:
    """`commit` and `tree` are set when reverted, and on a conflict, where they hold the markers.

    `undone` is the branch's commits that were taken out. `evidence` is an earlier revert, or the
    branch's tip if only the content shows one.
    """

    outcome: RevertOutcome
    commit: str | None = None
    tree: str | None = None
    conflicts: tuple[str, ...] = ()
    undone: tuple[str, ...] = ()
    evidence: str | None = None


def revert(
    repository: Repository,
    commits: Sequence[str],
    onto: str,
    *,
    reason: str = "",
    committer: Identity = SHERIFF,
) -> RevertResult:
    """Undo `commits`, given oldest first, or the picks of them that `onto` holds."""
    sources, [start] = resolve_all(repository, commits, onto)
    history = BranchHistory(repository, start, sources)
    held = list(dict.fromkeys(filter(None, (_to_undo(history, s) for s in reversed(sources)))))
    changes, tip = read_changes(repository, [commit.sha for commit in held], start)
    undone, conflicts = [], set[str]()
    for commit, change in zip(held, changes, strict=True):
        merge = change.undo(repository, tip.tree)
        if not tip.is_unchanged_by(merge):
            message = f'Revert "{commit.subject}"\n\nThis reverts commit {commit.sha}.\n\n{reason}'
            made = write_commit(repository, merge.tree, (tip.commit,), message, committer)
            tip = Tip(made, merge.tree)
            undone.append(commit.sha)
            conflicts.update(merge.conflicts)
    if undone:
        outcome = RevertOutcome.CONFLICT if conflicts else RevertOutcome.REVERTED
        return RevertResult(outcome, tip.commit, tip.tree, tuple(sorted(conflicts)), tuple(undone))
    earlier = next(filter(None, map(history.copy_reverter, sources)), None)
    if earlier or held:
        return RevertResult(
            RevertOutcome.ALREADY_REVERTED, evidence=earlier.sha if earlier else start
        )
    return RevertResult(RevertOutcome.NOT_THERE)


def _to_undo(history: BranchHistory, source: Commit) -> Commit | None:
    """The branch's copy may have been edited, so undo that, unless it holds other picks too."""
    holder = history.holder(source)
    return source if holder and len(messages.origins(holder.message)) > 1 else holder
