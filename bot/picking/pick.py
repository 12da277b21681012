"""Cherry-picks commits onto a branch, with every check. It writes objects, but never a ref."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.git.merge import Merge
from bot.git.objects import SHERIFF, Identity
from bot.git.repository import Commit, Repository
from bot.history.branch import BranchHistory
from bot.picking.apply import CommitDiff, Tip, read_changes, resolve_all
from bot.picking.names import UndefinedName, undefined_names
from bot.picking.prerequisites import prerequisites
from bot.picking.presence import already_there, is_there_as_one


class PickOutcome(StrEnum):
    PICKED = "picked"
    CONFLICT = "conflict"
    ALREADY_THERE = "already-there"
    REVERTED = "reverted"


@dataclass(frozen=True)
class PickStep:
    """What became of one commit. `commit` is the one made, or else the one that shows why not."""

    source: str
    outcome: PickOutcome
    commit: str
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pick:
    """`commit` and `tree` are set when picked, and on a conflict, where they hold the markers.

    Otherwise `evidence` is: trunk's revert, or the target's commit that has the change (its tip,
    if only the content shows it). `steps` has every commit, or just the reverted ones.
    """

    outcome: PickOutcome
    commit: str | None = None
    tree: str | None = None
    conflicts: tuple[str, ...] = ()
    prerequisites: tuple[str, ...] = ()
    undefined_names: tuple[UndefinedName, ...] = ()
    evidence: str | None = None
    steps: tuple[PickStep, ...] = ()


def pick(
    repository: Repository,
    commits: Sequence[str],
    onto: str,
    *,
    trunk: str | None,
    landed_on: str | None = None,
    force: bool = False,
    committer: Identity = SHERIFF,
) -> Pick:
    """Apply `commits` in order, leaving out those that `onto` has.

    Reverts are sought on `trunk`, and on the branch that they `landed_on` (a full id), if another.
    `force` picks what was reverted or seems to be there, though never as an empty commit.
    """
    sources, [target_tip, trunk_tip] = resolve_all(repository, commits, onto, trunk or onto)
    changes, start = read_changes(repository, [c.sha for c in sources], target_tip)
    target = None if force else BranchHistory(repository, start.commit, sources)
    tip, steps = start, []
    whole = is_there_as_one(repository, changes, start)
    for source, change in zip(sources, changes, strict=True):
        merge = Merge(tip.tree, ()) if whole else change.apply(repository, tip.tree)
        if holder := already_there(repository, source, merge, tip, target):
            steps.append(PickStep(source.sha, PickOutcome.ALREADY_THERE, holder))
        else:
            tip = change.commit(repository, merge.tree, tip, committer)
            outcome = PickOutcome.CONFLICT if merge.conflicts else PickOutcome.PICKED
            steps.append(PickStep(source.sha, outcome, tip.commit, merge.conflicts))

    wanted = {step.source for step in steps if step.outcome != PickOutcome.ALREADY_THERE}
    if not wanted:
        return Pick(PickOutcome.ALREADY_THERE, evidence=steps[-1].commit, steps=tuple(steps))
    for branch in filter(None, () if force else (trunk and trunk_tip, landed_on)):
        if refused := _reverted(repository, sources, wanted, branch):
            return Pick(PickOutcome.REVERTED, evidence=refused[0].commit, steps=refused)
    return _examine(repository, [c for c in changes if c.sha in wanted], start, tip, steps)


def _reverted(
    repository: Repository, sources: Sequence[Commit], wanted: set[str], trunk: str
) -> tuple[PickStep, ...]:
    history = BranchHistory(repository, trunk, sources)
    reverts = {source.sha: history.reverter(source) for source in sources if source.sha in wanted}
    return tuple(
        PickStep(sha, PickOutcome.REVERTED, revert.sha)
        for sha, revert in reverts.items()
        if revert and revert.sha not in wanted  # picking both follows trunk faithfully
    )


def _examine(
    repository: Repository, changes: list[CommitDiff], start: Tip, tip: Tip, steps: list[PickStep]
) -> Pick:
    conflicts = tuple(sorted({path for step in steps for path in step.conflicts}))
    return Pick(
        PickOutcome.CONFLICT if conflicts else PickOutcome.PICKED,
        tip.commit,
        tip.tree,
        conflicts,
        prerequisites(repository, changes, start) if conflicts else (),
        undefined_names(repository, tip.commit, start.commit, changes[-1].sha),
        steps=tuple(steps),
    )
