"""How changes stand on a branch: what its messages claim, checked against its files."""

from collections.abc import Iterable, Sequence
from functools import cache

from bot.git.repository import Commit, Repository
from bot.history import likeness, messages
from bot.history.copies import Copies
from bot.history.effects import TELLING_LINES, Effect, adds_nothing, effect_at
from bot.history.landing import Landing, LandingStatus, Presence
from bot.history.log import BranchLog
from bot.history.reversals import Reversals


class BranchHistory:
    """Answers for `sources`, of which there is at least one. Its log is read once for them all."""

    def __init__(self, repository: Repository, tip: str, sources: Sequence[Commit]) -> None:
        self.repository, self.tip = repository, tip
        self._log = BranchLog(repository, tip, sources)
        self._copies, self._reversals = Copies(self._log), Reversals(self._log)
        self.holder = cache(self._holder)

    @property
    def may_be_unrelated(self) -> bool:
        """Whether its log went back to a first commit without meeting the sources' history."""
        return any(not commit.parents for commit in self._log.commits)

    def status(self, landing: Landing) -> LandingStatus:
        holders = {commit: self.holder(commit) for commit in landing.net}
        if lacking := [commit for commit, holder in holders.items() if holder is None]:
            return self._status_without(lacking, landing)
        held = self.in_order(filter(None, holders.values()))
        source, effect = landing.net[-1], self.effect(held)
        if undoer := self.undoer(held):
            again = self._landed_again(held[-1], undoer)
            if again and not self.undoer([again]):
                return self._relanded(source, undoer, again)
            if effect is not Effect.PRESENT:
                return LandingStatus(Presence.REVERTED, revert=undoer)
        if effect is Effect.UNDONE:
            return LandingStatus(Presence.REVERTED)
        for source, holder in holders.items():
            if holder and (revert := self.earlier_revert(source)):
                return self._relanded(source, revert, holder)
        return LandingStatus(Presence.PRESENT, held[-1])

    def withdrawal(self, landing: Landing) -> LandingStatus | None:
        """Its status, if the branch says that it was reverted and it has not come back as it was.

        Code that a later change merely deleted has not been withdrawn.
        """
        reverts = ((each, self._reversals.of(each)) for each in landing.net)
        source, revert = next((pair for pair in reverts if pair[1]), (None, None))
        if not (source and revert):
            return None
        later = (
            e for e in self._copies.of(source) if self.position(e.sha) > self.position(revert.sha)
        )
        if again := self._standing(later) or self._landed_again(source, revert):
            status = self._relanded(source, revert, again)
            return status if status.corrected else None
        is_back = self.effect([source]) is Effect.PRESENT
        return None if is_back else LandingStatus(Presence.REVERTED, revert=revert)

    def carrier(self, source: Commit) -> Commit | None:
        """A commit that brought the source's lines, though it does not say so."""
        [patch] = self._log.patches(source)
        is_telling = len(patch.added) + len(patch.removed) >= TELLING_LINES
        return self._standing(self._copies.by_lines(source)) if is_telling else None

    def earlier_revert(self, source: Commit) -> Commit | None:
        """A revert of the source or of a copy, even if it has been undone since."""
        if not self._reversals.exist:
            return None
        return next(filter(None, map(self._reversals.ever, self._copies.of(source))), None)

    def undoer(self, held: Sequence[Commit]) -> Commit | None:
        """The last commit to take the lines of these out again, whatever its message says."""
        patches = self._log.patches_in_files_of(held[-1], self.position(held[-1].sha))
        for later in reversed(patches):
            theirs, ours = patches[later], patches[held[-1]]
            if likeness.is_reverse(theirs, ours):
                is_exact = (
                    len(held) == 1 and ours.added <= theirs.removed and theirs.added == ours.removed
                )
                if is_exact or effect_at(self.repository, held, later.sha) is Effect.UNDONE:
                    return later
        return None

    def to_undo(self, source: Commit, holder: Commit) -> Commit:
        """The branch's copy may have been edited, so undo that, unless it holds other work too."""
        own, held = self._log.patches(source, holder)
        does_more = likeness.is_within(own, held) and not likeness.is_within(held, own)
        is_wider = does_more and likeness.files_of(held) > likeness.files_of(own)
        return source if is_wider or len(messages.origins(holder.message)) > 1 else holder

    def effect(self, commits: Sequence[Commit]) -> Effect:
        return effect_at(self.repository, commits, self.tip)

    def position(self, sha: str) -> int:
        """Sorts commits into the branch's order, with those that aren't on it last."""
        return self._log.position.get(sha, len(self._log.commits))

    def in_order(self, commits: Iterable[Commit]) -> list[Commit]:
        return sorted(dict.fromkeys(commits), key=lambda commit: self.position(commit.sha))

    def _holder(self, source: Commit) -> Commit | None:
        """The commit by which the branch claims to hold `source`: a copy that nothing reverts."""
        return self._standing(self._copies.of(source))

    def _standing(self, copies: Iterable[Commit]) -> Commit | None:
        return next((copy for copy in copies if not self._reversals.of(copy)), None)

    def _status_without(self, lacking: Sequence[Commit], landing: Landing) -> LandingStatus:
        """No message says that the branch holds these commits now."""
        reverts = ((each, self._revert_of(each)) for each in lacking)
        source, revert = next((pair for pair in reverts if pair[1]), (lacking[0], None))
        if revert and (again := self._landed_again(source, revert)):
            return self._relanded(source, revert, again)
        whole = landing.commits if len(lacking) == len(landing.net) else lacking
        is_back = revert and self.effect(lacking) is Effect.PRESENT
        may_be_there = len(whole) > 1 or not self._log.is_untouched_in(whole[0])
        if is_back or (may_be_there and adds_nothing(self.repository, whole, self.tip)):
            return LandingStatus(Presence.RELANDED if revert else Presence.PRESENT, revert=revert)
        return LandingStatus(Presence.REVERTED if revert else Presence.ABSENT, revert=revert)

    def _revert_of(self, source: Commit) -> Commit | None:
        versions = (source, *self._copies.of(source))
        return next(filter(None, map(self._reversals.of, versions)), None)

    def _landed_again(self, source: Commit, revert: Commit) -> Commit | None:
        later = self._copies.by_lines(source, after=self.position(revert.sha))
        whole = (e for e in later if effect_at(self.repository, [source], e.sha) is Effect.PRESENT)
        return self._standing(whole)

    def _relanded(self, source: Commit, revert: Commit, holder: Commit) -> LandingStatus:
        corrected = source != holder and not likeness.is_same(*self._log.patches(source, holder))
        return LandingStatus(Presence.RELANDED, holder, revert, corrected)


def status_on(repository: Repository, tip: str, commits: Sequence[Commit]) -> LandingStatus:
    """For a single question. Share a `BranchHistory` between many."""
    return BranchHistory(repository, tip, commits).status(Landing(tuple(commits)))
