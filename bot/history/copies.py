"""The commits of a branch that are copies of a change, whether or not they still stand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from bot.git.repository import Commit
from bot.history import likeness, messages
from bot.history.log import BranchLog, Key

_NEAREST = 20  # commits after a revert whose whole patches are worth reading


class Copies:
    def __init__(self, log: BranchLog) -> None:
        self._log, self._lineage = log, log.lineage

    def of(self, source: Commit) -> Iterator[Commit]:
        """The strongest evidence first: ancestry, trailers, number and title, then the patch."""
        if source.sha in self._log.position:
            yield source
        yield from self._naming(source.sha, source)
        for find in (self._by_common_origin, self._by_likeness, self._by_patch):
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

    def second_attempts(self, source: Commit, after: int) -> Iterator[Commit]:
        """Those past a position that change its files, and have its title or move its lines."""
        title = messages.first_title(source.message)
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
            alike = likeness.is_copy(copy, source, *self._log.patches(copy, source))
            if alike and not self._is_picked_from_another(copy, source):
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
    def _by_key(self) -> dict[Key, list[Commit]]:
        index = defaultdict(list)
        for commit in self._log.commits:
            for key in _keys(commit, messages.cited_pulls(commit.message)):
                index[key].append(commit)
        return index


def _keys(commit: Commit, pulls: Iterable[messages.PullRef]) -> list[Key]:
    numbers = (pull.number for pull in pulls)
    return [*numbers, messages.change_id(commit.message), messages.title(commit.message)]
