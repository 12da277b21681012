"""The commits of a branch that are copies of a change, whether or not they still stand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from bot.git.repository import Commit
from bot.history import likeness, messages
from bot.history.effects import is_place_unchanged
from bot.history.log import BranchLog, Key
from bot.history.messages import PullRef, Reversal

_NEAREST = 20  # commits after a revert whose whole patches are worth reading


class Copies:
    def __init__(self, log: BranchLog, pulls: Mapping[str, PullRef]) -> None:
        self._log, self._lineage, self._pulls = log, log.lineage, pulls

    def of(self, source: Commit) -> Iterator[Commit]:
        """The strongest evidence first: ancestry, trailers, number and title, then the patch."""
        if source.sha in self._log.position:
            yield source
        yield from self._naming(source.sha, source)
        for find in (self._by_common_origin, self._by_likeness, self._by_pull, self._by_patch):
            # The source's own past is no copy of it, however alike: think of a second landing.
            yield from (copy for copy in find(source) if not self._log.precedes(copy, source))

    def by_lines(self, source: Commit, after: int = -1) -> Iterator[Commit]:
        """Those past a position that make most of its change, whatever else they do or say."""
        patches = self._log.patches_in_files_of(source, after)
        for other, theirs in patches.items():
            if likeness.is_within(patches[source], theirs) and not self._log.precedes(
                other, source
            ):
                yield other

    def second_attempts(self, source: Commit, revert: Commit) -> Iterator[Commit]:
        """Those past its revert that say they reland it; or that change its files, and have its
        title or move its lines."""
        position, title = self._log.position, messages.first_title(source.message)
        after = position[revert.sha]
        keys: list[Key] = [title, messages.title(revert.message), source.sha[:7], revert.sha[:7]]
        keys += (pull.number for each in (source, revert) for pull in likeness.pulls_of(each))
        relands = (each for key in keys for each in self._relands.get(key, []))
        yield from (each for each in relands if position[each.sha] > after)
        later = [each for each in self._log.patches_in_files_of(source, after) if each != source]
        yield from (each for each in later if title and messages.first_title(each.message) == title)
        own, *theirs = self._log.patches(source, *later[:_NEAREST])
        yield from (
            e for e, its in zip(later, theirs, strict=False) if likeness.is_elsewhere_in(own, its)
        )

    def _naming(self, sha: str, source: Commit) -> list[Commit]:
        """The commits that go by that id, less any revert that only quotes a pick's trailer."""
        return [copy for copy in self._by_name.get(sha, []) if not self._reverts(copy, source)]

    def _reverts(self, copy: Commit, source: Commit) -> bool:
        claim = messages.reversal(copy.message)
        reverted = self._lineage.known(claim.commits) if claim else []
        return any(source.sha in self._lineage.names(commit) for commit in reverted)

    def _by_common_origin(self, source: Commit) -> list[Commit]:
        """If the source is a squash of several picks, the branch must hold every one."""
        copies: list[Commit] = []
        for part in messages.origins(source.message):
            named = (
                c for sha in sorted(self._lineage.trace(part)) for c in self._naming(sha, source)
            )
            if not (copies := [c for c in named if not self._is_picked_from_another(c, source)]):
                break
        return copies

    def _by_likeness(self, source: Commit) -> Iterator[Commit]:
        keys = filter(None, _keys(source, likeness.pulls_of(source)))
        for copy in dict.fromkeys(copy for key in keys for copy in self._by_key.get(key, [])):
            patches = self._log.patches(copy, source)
            alike = likeness.is_copy(copy, source, *patches) or (
                likeness.is_lookalike(copy, source, *patches)
                and not is_place_unchanged(self._log.repository, source, copy.sha)
            )
            if alike and not self._is_picked_from_another(copy, source):
                yield copy

    def _by_pull(self, source: Commit) -> Iterator[Commit]:
        """A commit that landed by a rebase does not name its pull request."""
        pull = None if likeness.pulls_of(source) else self._pulls.get(source.sha)
        if pull is None:
            return
        for copy in self._by_key.get(pull.number, []):
            if likeness.is_backport_of([pull], copy, *self._log.patches(copy, source)):
                yield copy

    def _by_patch(self, source: Commit) -> Iterator[Commit]:
        for rival in self._log.rivals(source):
            theirs, own = self._log.patches(rival, source)
            if theirs.id == own.id and not self._is_picked_from_another(rival, source):
                yield rival

    def _is_picked_from_another(self, copy: Commit, source: Commit) -> bool:
        """Its trailer names a commit before or after the source, in the source's own history."""
        log = self._log
        return any(
            log.precedes(origin, source) or log.precedes(source, origin)
            for origin in self._lineage.known_origins(copy)
            if origin not in log.merged_by(source) and source not in log.merged_by(origin)
        )

    @cached_property
    def _by_name(self) -> dict[str, list[Commit]]:
        self._lineage.learn(self._log.commits)
        index = defaultdict(list)
        for commit in self._log.commits:
            for sha in self._lineage.names(commit):
                index[sha].append(commit)
        return index

    @cached_property
    def _relands(self) -> dict[Key, list[Commit]]:
        """By all that each mentions. To revert a revert is to reland, whatever the title."""
        index: dict[Key, list[Commit]] = defaultdict(list)
        for commit in self._log.commits:
            claim = messages.reversal(commit.message)
            if messages.is_reland(commit.message) or (claim and self._names_a_revert(claim)):
                for key in messages.mentions(commit.message):
                    index[key].append(commit)
        return index

    def _names_a_revert(self, claim: Reversal) -> bool:
        return any(messages.is_revert(e.message) for e in self._lineage.known(claim.commits))

    @cached_property
    def _by_key(self) -> dict[Key, list[Commit]]:
        index = defaultdict(list)
        for commit in self._log.commits:
            for key in _keys(commit, messages.cited_pulls(commit.message)):
                index[key].append(commit)
        return index


def _keys(commit: Commit, pulls: Iterable[PullRef]) -> list[Key]:
    numbers = (pull.number for pull in pulls)
    return [*numbers, messages.change_id(commit.message), messages.title(commit.message)]
