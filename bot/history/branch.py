"""How changes stand on a branch: what its messages claim, checked against its files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from posixpath import basename

from bot.git.repository import Commit, Repository
from bot.history import likeness, messages
from bot.history.copies import Copies
from bot.history.effects import (
    TELLING_LINES,
    Effect,
    adds_nothing,
    deciding_paths,
    effect_at,
    effect_in,
    is_code,
    is_place_unchanged,
    is_release_note,
)
from bot.history.landing import Landing, LandingStatus, Presence
from bot.history.log import BranchLog
from bot.history.messages import PullRef
from bot.history.reversals import Reversals


class BranchHistory:
    """Answers for `sources`, of which there is at least one. Its log is read once for them all.

    `pulls` has their pull requests by commit, where those are known.
    """

    def __init__(
        self,
        repository: Repository,
        tip: str,
        sources: Sequence[Commit],
        pulls: Mapping[str, PullRef] | None = None,
    ) -> None:
        self.repository, self.tip = repository, tip
        self._log = BranchLog(repository, tip, sources)
        self._copies = Copies(self._log, pulls or {})
        self._reversals = Reversals(self._log, pulls or {})
        self.holder = cache(self._holder)

    @property
    def may_be_unrelated(self) -> bool:
        """Whether its log went back to a first commit without meeting the sources' history."""
        return any(not commit.parents for commit in self._log.commits)

    def status(self, landing: Landing) -> LandingStatus:
        holders = {commit: self.holder(commit) for commit in landing.net}
        if lacking := [commit for commit, holder in holders.items() if holder is None]:
            inner = self.held_parts(lacking[0]) if len(landing.net) == 1 else ()
            return self.status(Landing(inner)) if inner else self._status_without(lacking, landing)
        held = self.in_order(filter(None, holders.values()))
        source, effect = landing.net[-1], self.effect(held)
        undoer = self.undoer(held)
        if self._was_only_moved(held[-1], undoer):
            return LandingStatus(Presence.PRESENT, held[-1])
        if undoer:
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
        if self.effect([source]) is Effect.PRESENT:
            return None
        if again := self._standing(self._copies.second_attempts(source, revert)):
            return LandingStatus(Presence.RELANDED, again, revert, corrected=True)
        return LandingStatus(Presence.REVERTED, revert=revert)

    def held_parts(self, merge: Commit) -> tuple[Commit, ...]:
        """The commits inside a merge, if the branch took them all one by one."""
        inner = [each for each in self._log.merged_by(merge) if len(each.parents) == 1]
        holders = {commit: self.holder(commit) for commit in inner}
        whole = self.holder(merge) if inner else None
        is_one_of_them = whole in holders.values() and len(set(holders.values())) > 1
        if not all(holders.values()) or (whole and not is_one_of_them):
            return ()
        return tuple(sorted(inner, key=lambda each: self.position((holders[each] or each).sha)))

    def left_out(self, source: Commit, copy: Commit) -> list[str]:
        """The source's code files that a copy passes over, if the branch lacks their change."""
        touched = set(map(basename, self._log.paths_of(copy)))
        code = filter(is_code, self._log.paths_of(source))
        paths = sorted(path for path in code if basename(path) not in touched)
        effect = effect_in(self.repository, [source], self.tip, paths) if paths else None
        return paths if effect is Effect.UNDONE else []

    def carrier(self, source: Commit) -> Commit | None:
        """A commit that brought the source's lines, though it does not say so."""
        [patch] = self._log.patches(source)
        is_telling = len(patch.added) + len(patch.removed) >= TELLING_LINES
        alike = self._copies.by_lines(source) if is_telling else ()
        return self._standing(
            e for e in alike if not is_place_unchanged(self.repository, source, e.sha)
        )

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
        if holder != self.holder(source) and own.added <= held.added:
            does_more |= any(is_code(os.fsdecode(name)) for name, _ in held.added - own.added)
        its = {each.number for each in messages.cited_pulls(source.message)}
        cited = {each.number for each in messages.cited_pulls(holder.message)}
        cited |= messages.squashed_numbers(holder.message)
        cites_others = cited & its and cited - its - {e.number for e in likeness.pulls_of(holder)}
        is_wider = does_more or cites_others or len(messages.origins(holder.message)) > 1
        return source if is_wider else holder

    def effect(self, commits: Sequence[Commit]) -> Effect:
        return effect_at(self.repository, commits, self.tip)

    def position(self, sha: str) -> int:
        """Sorts commits into the branch's order, with those that aren't on it last."""
        return self._log.position.get(sha, len(self._log.commits))

    def in_order(self, commits: Iterable[Commit]) -> list[Commit]:
        return sorted(dict.fromkeys(commits), key=lambda commit: self.position(commit.sha))

    def _holder(self, source: Commit) -> Commit | None:
        """The commit by which the branch claims to hold `source`: a copy that nothing reverts."""
        return self._standing(e for e in self._copies.of(source) if not self._is_hollow(e, source))

    def _is_hollow(self, copy: Commit, source: Commit) -> bool:
        """Whether it brought only tests or notes. An empty one says that none of it is needed."""
        paths = self._log.paths_of(copy) if copy != source else ()
        return bool(paths and not any(map(is_code, paths)) and self.left_out(source, copy))

    def _was_only_moved(self, holder: Commit, undoer: Commit | None) -> bool:
        """To another file; or, if it is a release note, into the changelog."""
        if undoer is None or messages.is_revert(undoer.message):
            return False
        is_note = all(map(is_release_note, deciding_paths(self._log.paths_of(holder))))
        return is_note or likeness.is_elsewhere_in(*self._log.patches(holder, undoer))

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
        corrected = source != holder and (
            not likeness.is_same(*self._log.patches(source, holder))
            or is_place_unchanged(self.repository, source, holder.sha)
        )
        return LandingStatus(Presence.RELANDED, holder, revert, corrected)


def status_on(repository: Repository, tip: str, commits: Sequence[Commit]) -> LandingStatus:
    """For a single question. Share a `BranchHistory` between many."""
    return BranchHistory(repository, tip, commits).status(Landing(tuple(commits)))
