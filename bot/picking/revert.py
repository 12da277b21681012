"""Takes commits back out of a branch. Like a pick, it writes objects but never a ref."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from bot.git.merge import ConflictKind
from bot.git.objects import SHERIFF, Identity, write_commit
from bot.git.repository import Commit, Repository
from bot.history.branch import BranchHistory
from bot.history.landing import Landing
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
    kinds: Mapping[str, ConflictKind] = field(default_factory=dict)  # of the conflicts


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
    own = Landing(tuple(sources)).net
    held = [history.to_undo(each, holder) for each in own if (holder := history.holder(each))]
    if result := undo(repository, held, start, reason=reason, committer=committer):
        return result
    status = history.status(Landing(tuple(sources)))
    if status.revert or held:
        evidence = status.revert.sha if status.revert else start
        return RevertResult(RevertOutcome.ALREADY_REVERTED, evidence=evidence)
    return RevertResult(RevertOutcome.NOT_THERE)


def undo(
    repository: Repository,
    commits: Sequence[Commit],
    onto: str,
    *,
    reason: str,
    committer: Identity,
) -> RevertResult | None:
    """Undo just these commits, given oldest first. None if that changes nothing."""
    newest_first = list(dict.fromkeys(reversed(commits)))
    changes, tip = read_changes(repository, [commit.sha for commit in newest_first], onto)
    undone, kinds = [], dict[str, ConflictKind]()
    for commit, change in zip(newest_first, changes, strict=True):
        merge = change.undo(repository, tip.tree)
        if not tip.is_unchanged_by(merge):
            message = f'Revert "{commit.subject}"\n\nThis reverts commit {commit.sha}.\n\n{reason}'
            made = write_commit(repository, merge.tree, (tip.commit,), message, committer)
            tip, kinds = Tip(made, merge.tree), {**merge.kinds, **kinds}
            undone.append(commit.sha)
    if not undone:
        return None
    outcome = RevertOutcome.CONFLICT if kinds else RevertOutcome.REVERTED
    conflicts = tuple(sorted(kinds))
    return RevertResult(outcome, tip.commit, tip.tree, conflicts, tuple(undone), kinds=kinds)
