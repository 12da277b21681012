"""Cherry-picks commits onto a branch, with every check. It writes objects, but never a ref."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from bot.errors import BadInput
from bot.git.merge import ConflictKind, Merge
from bot.git.objects import SHERIFF, Identity
from bot.git.repository import Commit, Repository
from bot.history.branch import BranchHistory
from bot.history.effects import adds_nothing
from bot.history.landing import Landing
from bot.history.messages import PullRef
from bot.history.missing_reverts import MissingRevert, missing_reverts
from bot.picking.apply import CommitDiff, Tip, as_one_commit, read_changes, resolve_all
from bot.picking.names import UndefinedName, undefined_names
from bot.picking.prerequisites import prerequisites
from bot.picking.presence import already_there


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
    kinds: Mapping[str, ConflictKind] = field(default_factory=dict)  # of the conflicts
    relanded: str | None = None  # trunk's corrected version of what it reverted
    missing_revert: MissingRevert | None = None  # it is there, but trunk has taken it back


def pick(
    repository: Repository,
    commits: Sequence[str],
    onto: str,
    *,
    trunk: str | None,
    landed_on: str | None = None,
    force: bool = False,
    committer: Identity = SHERIFF,
    title: str | None = None,
    pulls: Mapping[str, PullRef] | None = None,
) -> Pick:
    """Apply `commits` in order, leaving out those that `onto` has.

    Reverts are sought on `trunk`, and on the branch that they `landed_on` (a full id), if another.
    `force` picks what was reverted or seems to be there, though never as an empty commit.
    `title` is for the last commit, if that is a merge whose message has none.
    `pulls` has the commits' pull requests, where those are known.
    """
    sources, [target_tip, trunk_tip] = resolve_all(repository, commits, onto, trunk or onto)
    changes, start = read_changes(repository, [c.sha for c in sources], target_tip)
    target = None if force else BranchHistory(repository, start.commit, sources, pulls)
    if target and target.may_be_unrelated and repository.are_unrelated(sources[-1].sha, target_tip):
        raise BadInput(
            "The branch shares no history with this change. Check its name, or use `--force`."
        )
    tip, steps, kinds = start, [], dict[str, ConflictKind]()
    whole = len(sources) > 1 and adds_nothing(repository, sources, start.commit)
    for source, change in zip(sources, changes, strict=True):
        merge = Merge(tip.tree) if whole else change.apply(repository, tip.tree)
        if holder := already_there(source, merge, tip, target):
            steps.append(PickStep(source.sha, PickOutcome.ALREADY_THERE, holder))
        else:
            change = as_one_commit(repository, change, title if source is sources[-1] else None)
            tip, kinds = (
                change.commit(repository, merge.tree, tip, committer),
                {**merge.kinds, **kinds},
            )
            outcome = PickOutcome.CONFLICT if merge.conflicts else PickOutcome.PICKED
            steps.append(PickStep(source.sha, outcome, tip.commit, merge.conflicts))

    wanted = {step.source for step in steps if step.outcome != PickOutcome.ALREADY_THERE}
    if not wanted:
        missing = missing_revert_of(sources, target, trunk_tip) if target and trunk else None
        there = PickOutcome.ALREADY_THERE
        return Pick(there, evidence=steps[-1].commit, steps=tuple(steps), missing_revert=missing)
    for branch in filter(None, () if force else (trunk and trunk_tip, landed_on)):
        if refused := _refusal(BranchHistory(repository, branch, sources, pulls), sources, wanted):
            return refused
    picked = [change for change in changes if change.sha in wanted]
    return _examine(repository, picked, start, tip, steps, kinds)


def missing_revert_of(
    sources: Sequence[Commit], target: BranchHistory, trunk: str
) -> MissingRevert | None:
    history = BranchHistory(target.repository, trunk, sources)
    return next(iter(missing_reverts(Landing(tuple(sources)).net, target, history)), None)


def _refusal(trunk: BranchHistory, sources: Sequence[Commit], wanted: set[str]) -> Pick | None:
    own = (each for each in Landing(tuple(sources)).net if each.sha in wanted)
    statuses = {each.sha: status for each in own if (status := trunk.withdrawal(Landing((each,))))}
    steps = tuple(
        PickStep(sha, PickOutcome.REVERTED, status.revert.sha)
        for sha, status in statuses.items()
        if status.revert
        and status.revert.sha not in wanted  # picking both follows trunk faithfully
    )
    if not steps:
        return None
    again = statuses[steps[0].source].holder
    relanded = again.sha if again else None
    return Pick(PickOutcome.REVERTED, evidence=steps[0].commit, steps=steps, relanded=relanded)


def _examine(
    repository: Repository,
    changes: list[CommitDiff],
    start: Tip,
    tip: Tip,
    steps: list[PickStep],
    kinds: Mapping[str, ConflictKind],
) -> Pick:
    return Pick(
        PickOutcome.CONFLICT if kinds else PickOutcome.PICKED,
        tip.commit,
        tip.tree,
        tuple(sorted(kinds)),
        prerequisites(repository, changes, start) if kinds else (),
        undefined_names(repository, tip.commit, start.commit, changes[-1].sha),
        steps=tuple(steps),
        kinds=kinds,
    )
