"""A branch's commits, read once, and what is worth remembering about them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from bot.git.objects import read_objects
from bot.git.patches import Patch, changed_paths, read_patches
from bot.git.repository import Commit, Repository
from bot.history.effects import deciding_paths
from bot.history.lineage import Lineage

Key = str | int | None  # an id, a title, a Change-Id or a pull request's number


class BranchLog:
    """The branch at `tip`, oldest first, just far enough back to answer for `sources`."""

    def __init__(self, repository: Repository, tip: str, sources: Sequence[Commit]) -> None:
        self.repository = repository
        self._tip, self._sources = tip, sources
        self._is_ancestor = cache(repository.is_ancestor)
        self._patches: dict[str, Patch] = {}
        self._merged: dict[str, list[Commit]] = {}
        older = (f"^{sha}" for sha in _before_all(repository, sources))
        self.commits = repository.log("--topo-order", "--reverse", tip, *older, "--")
        self.position = {commit.sha: place for place, commit in enumerate(self.commits)}
        self.lineage = Lineage(repository)
        self.lineage.learn(sources)

    def precedes(self, older: Commit, newer: Commit) -> bool:
        """Asks git only where the log itself does not show it."""
        first, second = self.position.get(older.sha), self.position.get(newer.sha)
        on_one_line = {older.sha, newer.sha} <= self._first_parents
        if first is not None and second is not None and (first >= second or on_one_line):
            return first <= second
        return self._is_ancestor(older.sha, newer.sha)

    def merged_by(self, commit: Commit) -> list[Commit]:
        """What a merge brought in."""
        if len(commit.parents) > 1 and commit.sha not in self._merged:
            self._merged[commit.sha] = self.repository.merged_by(commit)
        return self._merged.get(commit.sha, [])

    def patches(self, *commits: Commit) -> list[Patch]:
        unread = {commit for commit in commits if commit.sha not in self._patches}
        self._patches |= read_patches(self.repository, unread)
        return [self._patches[commit.sha] for commit in commits]

    def paths_of(self, commit: Commit) -> frozenset[str]:
        known = self._source_paths.get(commit.sha) or self._paths.get(commit.sha)
        return known or changed_paths(self.repository, [commit])[commit.sha]

    def is_untouched_in(self, source: Commit) -> bool:
        """Whether the tip has one of its files just as it found it, and so plainly lacks it."""
        paths = sorted(self._source_paths.get(source.sha, ()))[:1] if source.parents else []
        names = [f"{each}:{path}" for path in paths for each in (self._tip, source.parents[0])]
        now, then = read_objects(self.repository, names) or (None, None)
        return now is not None and now == then

    def rivals(self, source: Commit) -> list[Commit]:
        """The commits that change just the files that `source` does: no other is worth a diff."""
        rivals = self._by_paths.get(self._source_paths.get(source.sha), [])
        if rivals:
            self.patches(source, *rivals)  # in one call, as each is about to be asked for
        return rivals

    def patches_in_files_of(self, commit: Commit, after: int) -> dict[Commit, Patch]:
        """What it, and each commit past a position, did to files named like its deciding ones.

        Empty if there is no such commit. Lines that only moved are left out.
        """
        names = set(map(posixpath.basename, paths := deciding_paths(self.paths_of(commit))))
        places = {place for name in names for place in self._by_name.get(name, ()) if place > after}
        others = [self.commits[place] for place in sorted(places)]
        paths += (p for e in others for p in self._paths[e.sha] if posixpath.basename(p) in names)
        wanted = dict.fromkeys([commit, *others] if others else ())
        found = read_patches(self.repository, wanted, among=set(paths))
        return {each: found[each.sha].net for each in wanted}

    @cached_property
    def _first_parents(self) -> set[str]:
        line, place = set(), len(self.commits) - 1
        while place >= 0:
            line.add((commit := self.commits[place]).sha)
            place = self.position.get(next(iter(commit.parents), ""), -1)
        return line

    @cached_property
    def _source_paths(self) -> dict[str, frozenset[str]]:
        return changed_paths(self.repository, self._sources)

    @cached_property
    def _plain(self) -> list[Commit]:
        return [commit for commit in self.commits if len(commit.parents) == 1]

    @cached_property
    def _paths(self) -> dict[str, frozenset[str]]:
        return changed_paths(self.repository, self._plain)

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        """Positions by the name of a changed file, less its folder, which may have moved."""
        index = defaultdict(list)
        for sha, paths in self._paths.items():
            for path in paths:
                index[posixpath.basename(path)].append(self.position[sha])
        return index

    @cached_property
    def _by_paths(self) -> dict[frozenset[str] | None, list[Commit]]:
        wanted = frozenset[str]().union(*self._source_paths.values())
        touched = changed_paths(self.repository, self._plain, among=wanted)
        near = [commit for commit in self._plain if touched[commit.sha] & wanted]
        paths = changed_paths(self.repository, near)
        index: dict[frozenset[str] | None, list[Commit]] = {}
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
