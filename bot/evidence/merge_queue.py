"""A merge-queue commit, which holds the pull requests ahead of it as well as its own."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from bot.errors import BadInput
from bot.evidence.change import Change
from bot.jobs.job import Context

_BRANCH = re.compile(r"gh-readonly-queue/(?P<base>.+)/pr-(?P<number>\d+)-(?P<onto>[0-9a-f]{40})")


@dataclass(frozen=True, kw_only=True)
class QueuedChange(Change):
    """Only the base branch can excuse its failures, and only the commit ahead can blame it."""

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

    @cached_property
    def bases(self) -> tuple[str, ...]:
        """The commit ahead; then, if that has yet to land, the last one that has."""
        mirror, ahead = self.context.mirror, self._ahead
        tip = mirror.fetch_branch(self.branch)
        landed = mirror.repository.merge_base(tip, ahead) if tip else None
        return tuple(dict.fromkeys([ahead, landed])) if landed else ()

    def is_current(self, sha: str) -> bool:
        return sha == self.bases[0]

    def has_landed(self, sha: str) -> bool:
        return self.context.mirror.repository.is_ancestor(sha, self.bases[-1])

    @property
    def _ahead(self) -> str:
        """A rebase makes several commits, so the first parent may be the pull request's own."""
        repository, commit = self.context.mirror.repository, self._commit
        named = repository.find(self.onto)
        on_the_way = named and named != commit.sha and repository.is_ancestor(named, commit.sha)
        return self.onto if on_the_way else commit.parents[0]
