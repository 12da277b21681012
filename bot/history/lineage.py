"""Follows `cherry picked from` trailers from commit to commit."""

from collections.abc import Iterable
from functools import lru_cache

from bot.git.repository import Commit, Repository
from bot.history import messages


class Lineage:
    """Messages name commits by ids that may be abbreviated, or unknown to this clone."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._commits: dict[str, Commit | None] = {}

    def learn(self, commits: Iterable[Commit]) -> None:
        """Read all that `commits` descend from by picks, in a call or two instead of one each."""
        self.look_up(sha for commit in commits for sha in _origins(commit.message))

    def look_up(self, shas: Iterable[str]) -> None:
        if unread := {sha for sha in shas if sha not in self._commits}:
            found = self._repository.commits(unread)
            sizes = {len(sha) for sha in unread}
            by_prefix = {commit.sha[:size]: commit for commit in found for size in sizes}
            self._commits |= {sha: by_prefix.get(sha) for sha in unread}
            self.learn(found)

    def known(self, shas: Iterable[str]) -> list[Commit]:
        self.look_up(shas := list(shas))
        return [commit for sha in shas if (commit := self._commits[sha])]

    def trace(self, shas: Iterable[str]) -> set[str]:
        """Those commits and all that they were picked from, by full id wherever it is known."""
        self.look_up(waiting := list(shas))
        traced = set()
        while waiting:
            commit = self._commits[sha := waiting.pop()]
            name = commit.sha if commit else sha
            if commit and name not in traced:
                waiting += _origins(commit.message)
            traced.add(name)
        return traced

    def names(self, commit: Commit) -> set[str]:
        """Every id that this change has gone by."""
        return {commit.sha} | self.trace(_origins(commit.message))

    def known_origins(self, commit: Commit) -> list[Commit]:
        return self.known(self.trace(_origins(commit.message)))


@lru_cache(maxsize=4096)
def _origins(message: str) -> tuple[str, ...]:
    return tuple(sha for change in messages.origins(message) for sha in change)
