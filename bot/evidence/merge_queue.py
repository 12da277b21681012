"""A merge-queue commit, which holds the pull requests ahead of it as well as its own."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from bot.errors import BadInput
from bot.evidence.change import Change
from bot.history.revisions import Revisions
from bot.jobs.job import Context

_BRANCH = re.compile(r"gh-readonly-queue/(?P<base>.+)/pr-(?P<number>\d+)-(?P<onto>[0-9a-f]{40})")


@dataclass(frozen=True, kw_only=True)
class QueuedChange(Change):
    """A queue's commit. Only the base branch can excuse it, and only the one ahead blame it."""

    ref: str  # the queue's branch for it
    queued: int
    onto: str

    @classmethod
    def at(cls, context: Context, sha: str, ref: str) -> Self:
        found = _BRANCH.fullmatch(ref)
        if found is None:
            raise BadInput(f"The queue's branch `{ref}` names no base branch and pull request.")
        return cls(
            context, sha, found["base"], ref=ref, queued=int(found["number"]), onto=found["onto"]
        )

    @property
    def is_on_branch(self) -> bool:
        return False

    @cached_property
    def number(self) -> int | None:
        return self.queued

    def baseline_commits(self, revisions: Revisions) -> list[list[str]]:
        """From the commit ahead; then, if that has yet to land, from the last one that has."""
        starts = dict.fromkeys(filter(None, (revisions.tested_base, self._landed)))
        return list(map(self._line_from, starts))

    def has_landed(self, sha: str) -> bool:
        return bool(self._landed and self._repository.is_ancestor(sha, self._landed))

    @cached_property
    def _landed(self) -> str | None:
        return self._tip and self._repository.merge_base(self._tip, self.merge_base or self._tip)

    @cached_property
    def merge_base(self) -> str | None:
        """The commit ahead. A rebase makes several, so the first parent may be the change's own."""
        repository, commit = self.context.mirror.repository, self._commit
        named = repository.find(self.onto)
        on_the_way = named and named != commit.sha and repository.is_ancestor(named, commit.sha)
        return self.onto if on_the_way else commit.parents[0]
