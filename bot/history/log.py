"""A branch's commits, read once, and what is worth remembering about them."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from bot.git.patches import Patch, changed_paths, read_patches
from bot.git.repository import Commit, Repository
from bot.history.lineage import Lineage

Key = str | int | None  # an id, a title, a Change-Id or a pull request's number


class BranchLog:
    """The branch at `tip`, oldest first, just far enough back to answer for `sources`."""

    def __init__(self, repository: Repository, tip: str, sources: Sequence[Commit]) -> None:
        self._repository = repository
        self._sources = sources
        self._is_ancestor = cache(repository.is_ancestor)
        self._patches: dict[str, Patch] = {}
        self._merged: dict[str, list[Commit]] = {}
        older = (f"^{sha}" for sha in _before_all(repository, sources))
        self.commits = repository.log("--topo-order", "--reverse", tip, *older, "--")
        self.position = {commit.sha: place for place, commit in enumerate(self.commits)}
        self.lineage = Lineage(repository)
        self.lineage.learn(sources)

    def precedes(self, older: Commit, newer: Commit) -> bool:
        return self._is_ancestor(older.sha, newer.sha)

    def merged_by(self, commit: Commit) -> list[Commit]:
        """What a merge brought in."""
        if len(commit.parents) > 1 and commit.sha not in self._merged:
            self._merged[commit.sha] = self._repository.merged_by(commit)
        return self._merged.get(commit.sha, [])

    def patches(self, *commits: Commit) -> list[Patch]:
        unread = {commit for commit in commits if commit.sha not in self._patches}
        self._patches |= read_patches(self._repository, unread)
        return [self._patches[commit.sha] for commit in commits]

    def rivals(self, source: Commit) -> list[Commit]:
        """The commits that change just the files that `source` does: no other is worth a diff."""
        rivals = self._by_paths.get(self._source_paths[source.sha], [])
        if rivals:
            self.patches(source, *rivals)  # in one call, as each is about to be asked for
        return rivals

    @cached_property
    def _source_paths(self) -> dict[str, frozenset[str]]:
        return changed_paths(self._repository, self._sources)

    @cached_property
    def _by_paths(self) -> dict[frozenset[str], list[Commit]]:
        wanted = frozenset[str]().union(*self._source_paths.values())
        plain = [commit for commit in self.commits if len(commit.parents) == 1]
        touched = changed_paths(self._repository, plain, among=wanted)
        near = [commit for commit in plain if touched[commit.sha] & wanted]
        paths = changed_paths(self._repository, near)
        index: dict[frozenset[str], list[Commit]] = {}
        for commit in near:
            index.setdefault(paths[commit.sha], []).append(commit)
        return index


def _before_all(repository: Repository, sources: Sequence[Commit]) -> Iterable[str]:
    """Commits that come before every source, so that nothing behind them can matter."""
    if len(sources) == 1:
        return sources[0].parents
    shas = [source.sha for source in sources]
    common = repository.run("merge-base", "--octopus", *shas, allow=(0, 1)).text
    return repository.commit(common).parents if common else ()
