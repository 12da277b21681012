"""The changes that a branch still ships though trunk has reverted them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from bot.git.patches import changed_paths, read_patches
from bot.git.repository import Commit
from bot.history import likeness, messages
from bot.history.branch import BranchHistory
from bot.history.effects import Effect, adds_nothing, deciding_paths, effect_at
from bot.history.landing import Landing

LONG_AFTER = 365 * 86_400  # a revert as late as this is a change of plan, and fixes no fault
_LACKING = (Effect.UNDONE, Effect.OVERWRITTEN)


class Doubt(StrEnum):
    """Why a person should look before the branch follows a revert."""

    CORRECTED = "corrected"  # trunk has it again, in a version that the branch lacks
    EDITED = "edited"  # the branch has changed its lines since
    KEPT = "kept"  # the branch reverted it too, and has it again
    PARTLY_REVERTED = "partly-reverted"
    MOVED_ON = "moved-on"  # trunk no longer has the code that it changed
    LATE = "late"


@dataclass(frozen=True)
class MissingRevert:
    """One of trunk's reverts. Without a `doubt`, the branch has the effect and trunk does not."""

    source: str  # as it landed on trunk; the last, if the revert took out several commits
    held: str  # the branch's commit: the source itself, or a copy of it
    revert: str  # trunk's
    relanded: str | None = None  # trunk's later version
    doubt: Doubt | None = None
    undo: tuple[Commit, ...] = field(default=(), compare=False)  # oldest first


@dataclass(frozen=True)
class _Withdrawn:
    """What one revert took out of trunk, as far as the branch claims to hold it."""

    revert: Commit
    sources: tuple[Commit, ...] = ()
    held: tuple[Commit, ...] = ()
    relanded: Commit | None = None


def missing_reverts(
    sources: Sequence[Commit], branch: BranchHistory, trunk: BranchHistory
) -> list[MissingRevert]:
    """Among `sources`, in the order in which trunk reverted them."""
    withdrawn = _withdrawn(sources, branch, trunk)
    again = _second_landings([each.sources[-1] for each in withdrawn], sources, trunk)
    judged = (_judged(each, each.sources[-1] in again, branch, trunk) for each in withdrawn)
    found = list(filter(None, judged))
    return [_unless_stacked(each, found[n + 1 :], branch) for n, each in enumerate(found)]


def _withdrawn(
    sources: Sequence[Commit], branch: BranchHistory, trunk: BranchHistory
) -> list[_Withdrawn]:
    """A merge stands for the commits inside it, and a second landing for the first."""
    by_revert: dict[Commit, _Withdrawn] = {}
    covered: set[Commit] = set()
    for source in reversed(trunk.in_order(sources)):
        held = None if source in covered else branch.holder(source) or branch.carrier(source)
        if held is None or branch.to_undo(source, held) in covered:
            continue
        undoer = branch.undoer([held])
        if undoer and undoer not in covered:  # or else it is a later step of the same change
            continue
        if (status := trunk.withdrawal(Landing((source,)))) and (revert := status.revert):
            covered |= {branch.to_undo(source, held), *branch.repository.merged_by(source)}
            later = by_revert.get(revert, _Withdrawn(revert))
            by_revert[revert] = _Withdrawn(
                revert,
                (source, *later.sources),
                (held, *later.held),
                later.relanded or status.holder,
            )
    return [by_revert[revert] for revert in trunk.in_order(by_revert)]


def _second_landings(
    among: Sequence[Commit], sources: Sequence[Commit], trunk: BranchHistory
) -> set[Commit]:
    """Those that repeat most of an earlier source."""
    patches = read_patches(trunk.repository, sources if among else ())
    return {
        later
        for later in among
        for first in sources
        if trunk.position(first.sha) < trunk.position(later.sha)
        and likeness.is_within(patches[first.sha], patches[later.sha])
    }


def _judged(
    change: _Withdrawn, is_second: bool, branch: BranchHistory, trunk: BranchHistory
) -> MissingRevert | None:
    """None if the files show that there is nothing to follow."""
    undo = tuple(dict.fromkeys(map(branch.to_undo, change.sources, change.held)))
    here, relanded = branch.effect(undo), change.relanded
    if here in (Effect.UNDONE, Effect.GONE) or _has_correction(change, branch):
        return None
    there = trunk.effect(change.sources)
    followed = branch.holder(change.revert) or any(map(branch.earlier_revert, change.sources))
    followed = followed and not is_second  # or else that was the revert of the first landing
    if here is not Effect.PRESENT and (followed or relanded or there not in _LACKING):
        return None
    if there is Effect.PRESENT and not relanded:
        return None
    on_branch = Doubt.EDITED if here is not Effect.PRESENT else Doubt.KEPT if followed else None
    doubt = on_branch or _doubt_on_trunk(change, there, trunk)
    shas = change.sources[-1].sha, change.held[-1].sha, change.revert.sha
    return MissingRevert(*shas, relanded.sha if relanded else None, doubt, undo)


def _doubt_on_trunk(change: _Withdrawn, now: Effect, trunk: BranchHistory) -> Doubt | None:
    def is_left_at(commit: Commit) -> bool:
        effect = effect_at(trunk.repository, change.sources, commit.sha)
        return effect in (Effect.PRESENT, Effect.PARTIAL)

    if change.relanded and (now is Effect.PRESENT or is_left_at(change.relanded)):
        return Doubt.CORRECTED
    if now is Effect.PARTIAL or is_left_at(change.revert):
        return Doubt.PARTLY_REVERTED
    if change.revert.authored_at - change.sources[-1].authored_at > LONG_AFTER:
        return Doubt.LATE
    return Doubt.MOVED_ON if now is Effect.GONE else None


def _has_correction(change: _Withdrawn, branch: BranchHistory) -> bool:
    """A backport may pass for a copy of both landings. Then its number or its lines decide."""
    relanded, source, held = change.relanded, change.sources[-1], change.held[-1]
    if relanded is None:
        return False
    copy = branch.holder(relanded)
    if (copy and copy != held) or adds_nothing(branch.repository, [relanded], branch.tip):
        return True
    numbers = {pull.number for pull in likeness.pulls_of(relanded)}
    numbers -= {pull.number for pull in likeness.pulls_of(source)}
    if any(pull.number in numbers for pull in messages.cited_pulls(held.message)):
        return True
    patches = read_patches(branch.repository, {source, relanded, held})
    first, second, ours = (patches[each.sha].added for each in (source, relanded, held))
    return len(ours ^ second) < len(ours ^ first)


def _unless_stacked(
    missing: MissingRevert, later: Sequence[MissingRevert], branch: BranchHistory
) -> MissingRevert:
    """Trunk lacks the code around a change if it also reverted the one that it was built on."""
    if missing.doubt is not Doubt.MOVED_ON:
        return missing
    ours, theirs = (
        {path for paths in changed_paths(branch.repository, each).values() for path in paths}
        for each in (missing.undo, [commit for other in later for commit in other.undo])
    )
    return replace(missing, doubt=None) if theirs.issuperset(deciding_paths(ours)) else missing
