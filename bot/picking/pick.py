"""Cherry-picks commits onto a branch, with every check. It writes objects, but never a ref."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.git.merge import Merge
from bot.git.objects import SHERIFF, Identity
from bot.git.repository import Commit, Repository
from bot.history.branch import History
from bot.picking.apply import Change, Tip, read_changes, resolve_all
from bot.picking.names import UndefinedName, undefined_names
from bot.picking.prerequisites import prerequisites
from bot.picking.presence import already_there, is_there_as_one


class Outcome(StrEnum):
    PICKED = "picked"
    CONFLICT = "conflict"
    ALREADY_THERE = "already-there"
    REVERTED = "reverted"


@dataclass(frozen=True)
class Step:
    """What became of one commit. `commit` is the one made, or else the one that shows why not."""

    source: str
    outcome: Outcome
    commit: str
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pick:
    """`commit` and `tree` are set when picked, and on a conflict, where they hold the markers.

    Otherwise `evidence` is: trunk's revert, or the target's commit that has the change (its tip,
    if only the content shows it). `steps` has every commit, or just the reverted ones.
    """

    outcome: Outcome
    commit: str | None = None
    tree: str | None = None
    conflicts: tuple[str, ...] = ()
    prerequisites: tuple[str, ...] = ()
    undefined_names: tuple[UndefinedName, ...] = ()
    evidence: str | None = None
    steps: tuple[Step, ...] = ()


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
    target = None if force else History(repository, start.commit, sources)
    tip, steps = start, []
    whole = is_there_as_one(repository, changes, start)
    for source, change in zip(sources, changes, strict=True):
        merge = Merge(tip.tree, ()) if whole else change.apply(repository, tip.tree)
        if holder := already_there(repository, source, merge, tip, target):
            steps.append(Step(source.sha, Outcome.ALREADY_THERE, holder))
        else:
            tip = change.commit(repository, merge.tree, tip, committer)
            outcome = Outcome.CONFLICT if merge.conflicts else Outcome.PICKED
            steps.append(Step(source.sha, outcome, tip.commit, merge.conflicts))

    wanted = {step.source for step in steps if step.outcome != Outcome.ALREADY_THERE}
    if not wanted:
        return Pick(Outcome.ALREADY_THERE, evidence=steps[-1].commit, steps=tuple(steps))
    for branch in filter(None, () if force else (trunk and trunk_tip, landed_on)):
        if refused := _reverted(repository, sources, wanted, branch):
            return Pick(Outcome.REVERTED, evidence=refused[0].commit, steps=refused)
    return _examine(repository, [c for c in changes if c.sha in wanted], start, tip, steps)


def _reverted(
    repository: Repository, sources: Sequence[Commit], wanted: set[str], trunk: str
) -> tuple[Step, ...]:
    history = History(repository, trunk, sources)
    reverts = {source.sha: history.reverter(source) for source in sources if source.sha in wanted}
    return tuple(
        Step(sha, Outcome.REVERTED, revert.sha)
        for sha, revert in reverts.items()
        if revert and revert.sha not in wanted  # picking both follows trunk faithfully
    )


def _examine(
    repository: Repository, changes: list[Change], start: Tip, tip: Tip, steps: list[Step]
) -> Pick:
    conflicts = tuple(sorted({path for step in steps for path in step.conflicts}))
    return Pick(
        Outcome.CONFLICT if conflicts else Outcome.PICKED,
        tip.commit,
        tip.tree,
        conflicts,
        prerequisites(repository, changes, start) if conflicts else (),
        undefined_names(repository, tip.commit, start.commit, changes[-1].sha),
        steps=tuple(steps),
    )
