"""The changes that a branch still ships though trunk has reverted them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from bot.git.patches import changed_paths, read_patches
from bot.git.repository import Commit, Repository
from bot.history import likeness, messages
from bot.history.branch import BranchHistory
from bot.history.effects import (
    Effect,
    adds_nothing,
    deciding_paths,
    effect_at,
    effect_in,
    is_code,
    spares_code,
)
from bot.history.landing import Landing
from bot.history.revisions import changed_files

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
    REPLACED = "replaced"  # the commit that reverted it brings other code too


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
    found = _with_fix_ups(filter(None, judged), branch)
    return [_unless_stacked(each, found[n + 1 :], branch) for n, each in enumerate(found)]


def _withdrawn(
    sources: Sequence[Commit], branch: BranchHistory, trunk: BranchHistory
) -> list[_Withdrawn]:
    """A merge stands for the commits inside it, and a second landing for the first."""
    by_revert: dict[Commit, _Withdrawn] = {}
    covered: set[Commit] = set()
    for source in reversed(trunk.in_order(sources)):
        if source in covered or branch.held_parts(source):
            continue
        held = branch.holder(source) or branch.carrier(source)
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
    if here is not Effect.PRESENT and _is_same_on_both(undo, branch, trunk):
        return None
    on_branch = Doubt.EDITED if here is not Effect.PRESENT else Doubt.KEPT if followed else None
    doubt = on_branch or _doubt_on_trunk(change, there, trunk)
    shas = change.sources[-1].sha, change.held[-1].sha, change.revert.sha
    return MissingRevert(*shas, relanded.sha if relanded else None, doubt, undo)


def _is_same_on_both(undo: Sequence[Commit], branch: BranchHistory, trunk: BranchHistory) -> bool:
    paths = frozenset[str]().union(*changed_paths(branch.repository, undo).values())
    return changed_files(branch.repository, branch.tip, trunk.tip).isdisjoint(deciding_paths(paths))


def _doubt_on_trunk(change: _Withdrawn, now: Effect, trunk: BranchHistory) -> Doubt | None:
    repository, revert = trunk.repository, change.revert
    if change.relanded:
        return Doubt.CORRECTED
    if now is Effect.PARTIAL or _leaves_some(repository, change):
        return Doubt.PARTLY_REVERTED
    if not messages.is_revert(revert.message) and _brings_code(repository, change):
        return Doubt.REPLACED
    if change.revert.authored_at - change.sources[-1].authored_at > LONG_AFTER:
        return Doubt.LATE
    return Doubt.MOVED_ON if now is Effect.GONE else None


def _leaves_some(repository: Repository, change: _Withdrawn) -> bool:
    sources, revert = change.sources, change.revert
    if effect_at(repository, sources, revert.sha) in (Effect.PRESENT, Effect.PARTIAL):
        return True
    if spares_code(repository, sources, revert):
        return True
    paths = changed_paths(repository, [*sources, revert])
    spared = {path for each in sources for path in paths[each.sha]} - paths[revert.sha]
    return effect_in(repository, sources, revert.sha, filter(is_code, spared)) is Effect.PRESENT


def _brings_code(repository: Repository, change: _Withdrawn) -> bool:
    """Whether the revert adds code that is not what its sources had removed."""
    revert = change.revert
    code = set(filter(is_code, changed_paths(repository, [revert])[revert.sha]))
    patches = read_patches(repository, [*change.sources, revert], among=code) if code else {}
    restored = {line for each in change.sources if code for line in patches[each.sha].removed}
    return bool(code and patches[revert.sha].net.added - restored)


def _with_fix_ups(found: Iterable[MissingRevert], branch: BranchHistory) -> list[MissingRevert]:
    """A change whose lines were edited only by one that trunk reverted too goes out with it."""
    kept: list[MissingRevert] = []
    for missing in found:
        fix_ups = (each for each in kept if not each.doubt and _is_fix_up(each, missing, branch))
        if missing.doubt is Doubt.EDITED and (fix_up := next(fix_ups, None)):
            kept.remove(fix_up)
            kept.append(replace(missing, doubt=None, undo=(*missing.undo, *fix_up.undo)))
        else:
            kept.append(missing)
    return kept


def _is_fix_up(later: MissingRevert, missing: MissingRevert, branch: BranchHistory) -> bool:
    before, after = later.undo[0].parents[0], later.undo[-1].sha
    was, became = (effect_at(branch.repository, missing.undo, each) for each in (before, after))
    is_whole = branch.effect([*missing.undo, *later.undo]) is Effect.PRESENT
    return was is Effect.PRESENT and became is not Effect.PRESENT and is_whole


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
