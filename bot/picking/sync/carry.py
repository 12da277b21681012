"""Carries a fork's own patches from one release branch to the next, writing no ref."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.errors import BadInput
from bot.git.merge import ConflictKind, Merge, Unmergeable
from bot.git.objects import SHERIFF, Identity
from bot.git.patches import changed_paths, read_patches
from bot.git.repository import Commit, Repository
from bot.history import likeness, messages
from bot.history.branch import BranchHistory
from bot.history.effects import adds_nothing
from bot.history.landing import Landing, Presence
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
    followed = [repository.resolve(branch) for branch in upstream]
    if repository.are_unrelated(previous, start):
        raise BadInput(
            "The two branches share no history. Check `carry.from` in Sheriff's settings."
        )
    if followed and repository.are_unrelated(previous, followed[0]):
        raise BadInput(
            "The previous branch shares no history with `carry.upstream`. Check its name."
        )
    in_order = ("--no-merges", "--topo-order", "--reverse")
    patches = repository.log(*in_order, previous, "--not", start, *followed, "--")
    unmatched = tuple(name for name in skip if not any(_is_named(p, name) for p in patches))
    if not patches:
        return Carry(None, None, (), unmatched)

    carrier = _Carrier(repository, patches, previous, start, followed, committer)
    skipped = _skipped(repository, patches, previous, skip)
    rows = tuple(
        _row(patch, PatchOutcome.SKIPPED, skipped[patch.sha])
        if patch.sha in skipped
        else carrier.carry(patch)
        for patch in patches
    )
    if carrier.tip.commit == start:
        return Carry(None, None, rows, unmatched)
    return Carry(carrier.tip.commit, carrier.tip.tree, rows, unmatched)


class _Carrier:
    """Applies patches one after another, and remembers those that it had to leave out."""

    def __init__(
        self,
        repository: Repository,
        patches: Sequence[Commit],
        previous: str,
        start: str,
        upstream: Sequence[str],
        committer: Identity,
    ) -> None:
        self._repository, self._upstream, self._committer = repository, upstream, committer
        self._target = BranchHistory(repository, start, patches)
        changes, self.tip = read_changes(repository, [patch.sha for patch in patches], start)
        self._changes = dict(zip(patches, changes, strict=True))
        self._patches = read_patches(repository, patches)
        # The fork's own, or those of an upstream release branch that Sheriff was not told of.
        self._later = repository.log(start, "--not", previous, *upstream, "--")
        self._left_out: set[tuple[bytes, bytes]] = set()  # the lines that they change

    def carry(self, patch: Commit) -> CarriedPatch:
        merge, own = self._merge(patch), self._patches[patch.sha]
        holder = already_there(patch, merge, self.tip, self._target)
        if holder and (copy := self._target.holder(patch)):
            is_picked = copy.authored == patch.authored or patch.sha in copy.message
            by_fork = is_picked and copy in self._later
            if by_fork or not self._target.left_out(patch, copy):
                return _row(
                    patch, PatchOutcome.CARRIED if by_fork else PatchOutcome.UPSTREAMED, holder
                )
            holder = None  # upstream took only a part
        if holder and self._is_upstreams(patch):
            return _row(patch, PatchOutcome.UPSTREAMED, self._target.tip)
        status = self._target.status(Landing((patch,)))
        if status.presence is Presence.REVERTED:
            return _row(patch, PatchOutcome.SKIPPED, status.revert.sha if status.revert else None)
        # What undoes a patch that was left out has to follow it, when that is carried by hand.
        if merge.conflicts or (holder and (own.added | own.removed) & self._left_out):
            self._left_out |= own.added | own.removed
            conflicts = merge.conflicts or self._paths(patch)
            return CarriedPatch(patch.sha, patch.subject, PatchOutcome.CONFLICTED, None, conflicts)
        if holder:
            return _row(patch, PatchOutcome.SKIPPED, None)
        self.tip = self._changes[patch].commit(
            self._repository, merge.tree, self.tip, self._committer
        )
        return _row(patch, PatchOutcome.CARRIED, self.tip.commit)

    def _merge(self, patch: Commit) -> Merge:
        try:
            return self._changes[patch].apply(self._repository, self.tip.tree)
        except Unmergeable:  # left for a person, as a conflict in all of its files would be
            return Merge(self.tip.tree, dict.fromkeys(self._paths(patch), ConflictKind.PLACE))

    def _is_upstreams(self, patch: Commit) -> bool:
        """Whether upstream has come to make this change, and has not merely never needed it."""
        repository, start = self._repository, self._target.tip
        then = repository.run("merge-base", patch.sha, start, *self._upstream).text
        return adds_nothing(repository, [patch], start) and not adds_nothing(
            repository, [patch], then
        )

    def _paths(self, patch: Commit) -> tuple[str, ...]:
        return tuple(sorted(changed_paths(self._repository, [patch])[patch.sha]))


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
        if (status := history.withdrawal(Landing((patch,)))) and (revert := status.revert):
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
