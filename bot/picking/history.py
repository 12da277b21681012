"""Which changes a branch holds, and which it has reverted. Its log is read once for them all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from bot.git.patches import Patch, changed_paths, read_patches
from bot.git.repository import Commit, Repository
from bot.picking import likeness, messages
from bot.picking.lineage import Lineage
from bot.picking.messages import Reversal


class History:
    """The branch at `tip`, read just far enough back to answer questions about `sources`."""

    def __init__(self, repository: Repository, tip: str, sources: Sequence[Commit]) -> None:
        self._repository = repository
        self._sources = sources
        self._lineage = Lineage(repository)
        self._patches: dict[str, Patch] = {}
        self._merged: dict[str, list[Commit]] = {}
        older = (f"^{sha}" for sha in _before_all(repository, sources))
        self._commits = repository.log("--topo-order", "--reverse", tip, *older, "--")
        self._position = {commit.sha: place for place, commit in enumerate(self._commits)}
        self._lineage.learn(sources)

    def holder(self, source: Commit) -> Commit | None:
        """The commit by which the branch holds `source`, unless it was reverted since."""
        return next((copy for copy in self._copies(source) if not self._reverter(copy)), None)

    def reverter(self, source: Commit) -> Commit | None:
        """The commit that reverted `source`, unless the very same change has come back."""
        revert = self._reverter(source)
        if revert is None:
            return None
        since = self._position[revert.sha]
        again = (copy for copy in self._same_patch(source) if self._position[copy.sha] > since)
        return revert if all(map(self._reverter, again)) else None

    def _copies(self, source: Commit) -> Iterator[Commit]:
        """The strongest evidence first: ancestry, trailers, number and title, then the patch."""
        if source.sha in self._position:
            yield source
            return
        for find in (self._by_trailer, self._by_likeness, self._same_patch):
            # The source's own past is no copy of it, however alike: think of a second landing.
            yield from (copy for copy in find(source) if not self._precedes(copy, source))

    def _by_trailer(self, source: Commit) -> list[Commit]:
        if direct := self._named(source.sha):
            return direct
        parts = [
            [copy for sha in self._lineage.trace(part) for copy in self._named(sha)]
            for part in messages.origins(source.message)
        ]
        return parts[-1] if parts and all(parts) else []

    def _named(self, sha: str) -> list[Commit]:
        return self._by_name.get(sha, [])

    @cached_property
    def _by_name(self) -> dict[str, list[Commit]]:
        self._lineage.learn(self._commits)
        index = defaultdict(list)
        for commit in self._commits:
            for sha in self._lineage.names(commit):
                index[sha].append(commit)
        return index

    def _by_likeness(self, source: Commit) -> Iterator[Commit]:
        numbers = [pull.number for pull in likeness.pulls_of(source)]
        keys = filter(None, [*_keys(source), *numbers])
        for copy in dict.fromkeys(copy for key in keys for copy in self._by_key.get(key, [])):
            alike = likeness.is_copy(copy, source, *self._patches_of(copy, source))
            if alike and not self._is_picked_from_another(copy, source):
                yield copy

    @cached_property
    def _by_key(self) -> dict[str | int | None, list[Commit]]:
        index = defaultdict(list)
        for commit in self._commits:
            numbers = [pull.number for pull in messages.cited_pulls(commit.message)]
            for key in (*_keys(commit), *numbers):
                index[key].append(commit)
        return index

    def _is_picked_from_another(self, copy: Commit, source: Commit) -> bool:
        """Its trailer names a commit before or after the source, in the source's own history."""
        return any(
            self._precedes(origin, source) or self._precedes(source, origin)
            for origin in self._lineage.known_origins(copy)
            if origin.sha not in {inner.sha for inner in self._merged_by(source)}
        )

    def _same_patch(self, source: Commit) -> list[Commit]:
        rivals = self._by_paths.get(self._source_paths[source.sha], [])
        if not rivals:
            return []
        own, *theirs = self._patches_of(source, *rivals)
        return [rival for rival, patch in zip(rivals, theirs, strict=True) if patch.id == own.id]

    @cached_property
    def _source_paths(self) -> dict[str, frozenset[str]]:
        return changed_paths(self._repository, self._sources)

    @cached_property
    def _by_paths(self) -> dict[frozenset[str], list[Commit]]:
        """Only commits that change just the paths that a source does are worth a diff."""
        wanted = frozenset[str]().union(*self._source_paths.values())
        plain = [commit for commit in self._commits if len(commit.parents) == 1]
        touched = changed_paths(self._repository, plain, among=wanted)
        near = [commit for commit in plain if touched[commit.sha] & wanted]
        paths = changed_paths(self._repository, near)
        index = defaultdict(list)
        for commit in near:
            index[paths[commit.sha]].append(commit)
        return index

    def _reverter(self, commit: Commit) -> Commit | None:
        """The latest revert of `commit` that has not itself been reverted."""
        names = self._lineage.names(commit)
        keys = [*names, messages.title(commit.message)]
        numbers = [pull.number for pull in likeness.pulls_of(commit)]
        claims = dict(claim for key in (*keys, *numbers) for claim in self._claims.get(key, []))
        after = self._position.get(commit.sha, -1)
        later = (revert for revert in claims if self._position[revert.sha] > after)
        for revert in sorted(later, key=lambda each: -self._position[each.sha]):
            if self._undoes(revert, claims[revert], commit) and not self._reverter(revert):
                return revert
        return None

    @cached_property
    def _claims(self) -> dict[str | int | None, list[tuple[Commit, Reversal]]]:
        """Every revert, under each id, number and title that it might be looked up by."""
        found = [(c, claim) for c in self._commits if (claim := messages.reversal(c.message))]
        self._lineage.look_up(sha for _, claim in found for sha in claim.commits)
        index = defaultdict(list)
        for revert, claim in found:
            for key in (*self._reverted_by(claim), *(p.number for p in claim.pulls), claim.title):
                index[key].append((revert, claim))
        return index

    def _reverted_by(self, claim: Reversal) -> set[str]:
        """The commits that a claim names; reverting a merge reverts all that it brought in."""
        named = self._lineage.known(claim.commits)
        inner = (commit for merge in named for commit in self._merged_by(merge))
        return {commit.sha for commit in (*named, *inner)}

    def _undoes(self, revert: Commit, claim: Reversal, commit: Commit) -> bool:
        if named := self._reverted_by(claim):
            signs = 1 + claim.announced if named & self._lineage.names(commit) else 0
        else:
            signs = likeness.signs_of_reversal(claim, commit)
        if not signs or (signs == 1 and not likeness.is_reverse(*self._patches_of(revert, commit))):
            return False
        if commit.sha in named:
            return True
        # A pick made after the revert, or of a later landing, is not what was reverted.
        versions = [commit, *self._lineage.known_origins(commit)]
        return not any(self._precedes(revert, version) for version in versions)

    def _merged_by(self, commit: Commit) -> list[Commit]:
        if len(commit.parents) > 1 and commit.sha not in self._merged:
            brought = self._repository.log(*commit.parents[1:], f"^{commit.parents[0]}", "--")
            self._merged[commit.sha] = brought
        return self._merged.get(commit.sha, [])

    def _precedes(self, older: Commit, newer: Commit) -> bool:
        return self._repository.is_ancestor(older.sha, newer.sha)

    def _patches_of(self, *commits: Commit) -> list[Patch]:
        unread = {commit for commit in commits if commit.sha not in self._patches}
        self._patches |= read_patches(self._repository, unread)
        return [self._patches[commit.sha] for commit in commits]


def _keys(commit: Commit) -> tuple[str, str | None]:
    return messages.title(commit.message), messages.change_id(commit.message)


def _before_all(repository: Repository, sources: Sequence[Commit]) -> Iterable[str]:
    """Commits that come before every source, so that nothing behind them can matter."""
    if len(sources) == 1:
        return sources[0].parents
    shas = [source.sha for source in sources]
    common = repository.run("merge-base", "--octopus", *shas, allow=(0, 1)).text
    return repository.commit(common).parents if common else ()
