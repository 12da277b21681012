"""Carries a fork's own patches from one release branch to the next, writing no ref."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.git.merge import Merge, Unmergeable
from bot.git.objects import SHERIFF, Identity
from bot.git.patches import changed_paths, read_patches
from bot.git.repository import Commit, Repository
from bot.history import likeness, messages
from bot.history.branch import BranchHistory
from bot.picking.apply import read_changes
from bot.picking.presence import already_there

_SHORTEST_ID = 7


class PatchOutcome(StrEnum):
    CARRIED = "carried"
    UPSTREAMED = "upstreamed"
    CONFLICTED = "conflicted"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class CarriedPatch:
    """`commit` is the patch as carried or upstreamed, or the revert for which it is skipped."""

    patch: str
    subject: str
    fate: PatchOutcome
    commit: str | None = None
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Carry:
    """`commit` ends the newly carried patches, if there are any. Conflicted ones are left out."""

    commit: str | None
    tree: str | None
    rows: tuple[CarriedPatch, ...]
    unmatched_skips: tuple[str, ...]


def carry(
    repository: Repository,
    previous: str,
    onto: str,
    *,
    upstream: Sequence[str],
    skip: Collection[str] = (),
    committer: Identity = SHERIFF,
) -> Carry:
    """Pick, in order, what `previous` has beyond `onto` and the `upstream` branches.

    `skip` holds commit ids, which may be abbreviated, and pull requests such as `#12`.
    """
    previous, start = repository.resolve(previous), repository.resolve(onto)
    theirs = [f"^{repository.resolve(branch)}" for branch in upstream]
    in_order = ("--no-merges", "--topo-order", "--reverse")
    patches = repository.log(*in_order, previous, f"^{start}", *theirs, "--")
    unmatched = tuple(name for name in skip if not any(_is_named(p, name) for p in patches))
    if not patches:
        return Carry(None, None, (), unmatched)

    target = BranchHistory(repository, start, patches)
    skipped = _skipped(repository, patches, previous, skip)
    forks_own = set(repository.run("rev-list", start, f"^{previous}", *theirs, "--").text.split())
    changes, tip = read_changes(repository, [patch.sha for patch in patches], start)
    rows = []
    for patch, change in zip(patches, changes, strict=True):
        if patch.sha in skipped:
            rows.append(_row(patch, PatchOutcome.SKIPPED, skipped[patch.sha]))
            continue
        try:
            merge = change.apply(repository, tip.tree)
        except Unmergeable:  # left for a person, as a conflict in all of its files would be
            merge = Merge(tip.tree, tuple(sorted(changed_paths(repository, [patch])[patch.sha])))
        if holder := already_there(repository, patch, merge, tip, target):
            by_fork = holder in forks_own and patch.sha in repository.commit(holder).message
            rows.append(
                _row(patch, PatchOutcome.CARRIED if by_fork else PatchOutcome.UPSTREAMED, holder)
            )
        elif revert := target.copy_reverter(patch):
            rows.append(_row(patch, PatchOutcome.SKIPPED, revert.sha))
        elif merge.conflicts:
            rows.append(
                CarriedPatch(
                    patch.sha, patch.subject, PatchOutcome.CONFLICTED, conflicts=merge.conflicts
                )
            )
        else:
            tip = change.commit(repository, merge.tree, tip, committer)
            rows.append(_row(patch, PatchOutcome.CARRIED, tip.commit))
    if tip.commit == start:
        return Carry(None, None, tuple(rows), unmatched)
    return Carry(tip.commit, tip.tree, tuple(rows), unmatched)


def _row(patch: Commit, fate: PatchOutcome, commit: str | None) -> CarriedPatch:
    return CarriedPatch(patch.sha, patch.subject, fate, commit)


def _skipped(
    repository: Repository, patches: list[Commit], previous: str, skip: Collection[str]
) -> dict[str, str | None]:
    """Those on the list; and those that the fork withdrew, along with their reverts."""
    skipped: dict[str, str | None] = {
        patch.sha: None for patch in patches if any(_is_named(patch, name) for name in skip)
    }
    history = BranchHistory(repository, previous, patches)
    for patch in patches:
        if revert := history.reverter(patch):
            diffs = read_patches(repository, [patch, revert])
            done, undone = diffs[patch.sha], diffs[revert.sha]
            if (done.added, done.removed) == (undone.removed, undone.added):
                skipped |= {patch.sha: revert.sha, revert.sha: revert.sha}
    return skipped


def _is_named(patch: Commit, name: str) -> bool:
    """By its id, by an id that it had on an earlier branch, or by its pull request."""
    name = name.strip().lower()
    if name.startswith("#"):
        return any(name == f"#{pull.number}" for pull in likeness.pulls_of(patch))
    ids = [patch.sha, *(sha for part in messages.origins(patch.message) for sha in part)]
    return len(name) >= _SHORTEST_ID and any(sha.startswith(name) for sha in ids)
