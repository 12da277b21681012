"""The change under test, as git sees it: what it was built on, and its diff."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from bot.diagnosis.blame import blame
from bot.diagnosis.finding import Blame, Finding
from bot.errors import BadInput
from bot.git.repository import Commit
from bot.github.model import Pull
from bot.history import messages
from bot.jobs.job import Context

log = logging.getLogger(__name__)
_LANDING_WINDOW = 1000  # commits in which to look for the pull request's own earlier landing


@dataclass(frozen=True)
class Change:
    """A pull request's head; or, with no `pull`, a commit on `branch`. git is asked on demand."""

    context: Context
    sha: str
    branch: str  # the base
    pull: Pull | None = None
    _files: dict[str, str | None] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, context: Context, pull: Pull) -> "Change":
        return cls(context, pull.head.sha, pull.base.ref, pull)

    @property
    def is_on_branch(self) -> bool:
        return self.pull is None

    @cached_property
    def number(self) -> int | None:
        """Of the pull request, or of the one that landed as this commit."""
        if self.pull:
            return self.pull.number
        landed = messages.own_pull(self._commit.message)
        return landed.number if landed else None

    @cached_property
    def bases(self) -> tuple[str, ...]:
        """The merge base; then the base's tip at the last push, which CI usually merges in."""
        if self.pull is None:
            return self._commit.parents[:1]
        mirror = self.context.mirror
        merged_in = self._fetch(self.pull.base.sha)
        tip = mirror.fetch_branch(self.branch) if self.pull.state == "open" else None
        fork = mirror.repository.merge_base(tip or merged_in, self._commit.sha)
        if fork is None:
            return ()
        return (fork,) if mirror.repository.is_ancestor(merged_in, fork) else (fork, merged_in)

    @cached_property
    def base_histories(self) -> list[list[str]]:
        """For each base, the commits whose results may speak for it, nearest first."""
        repository = self.context.mirror.repository
        depth = self.context.policy.diagnosis.baseline_commits
        window = ("--first-parent", f"--max-count={_LANDING_WINDOW}")
        histories = (repository.log(*window, base, "--") for base in self.bases)
        return [
            list(_until_revert(_before_landing(each, self.number)[:depth])) for each in histories
        ]

    def is_current(self, sha: str) -> bool:
        """Whether a pass at this commit of `base_histories` leaves only the change to blame."""
        return sha in self.bases

    def has_landed(self, sha: str) -> bool:
        """Whether a failure at this commit of `base_histories` is the base branch's own."""
        return True

    def is_unrelated_to(self, sha: str) -> bool:
        """Whether that commit holds none of this change's commits."""
        mirror = self.context.mirror
        shared = mirror.fetch_commit(sha) and mirror.repository.merge_base(sha, self._commit.sha)
        return bool(shared and self.bases and mirror.repository.is_ancestor(shared, self.bases[0]))

    def blame(self, finding: Finding) -> Blame | None:
        try:
            return blame(finding, self._diff, self._source)
        except Exception:  # the diagnosis stands without it
            log.exception("Blaming %s failed", self.sha)
            return None

    @cached_property
    def _commit(self) -> Commit:
        return self.context.mirror.repository.commit(self._fetch(self.sha))

    @cached_property
    def _diff(self) -> str:
        return self.context.mirror.repository.diff(self.bases[0], self.sha) if self.bases else ""

    def _source(self, path: str) -> str | None:
        if path not in self._files:
            self._files[path] = self.context.mirror.repository.read_text(self.sha, path)
        return self._files[path]

    def _fetch(self, sha: str) -> str:
        if fetched := self.context.mirror.fetch_commit(sha):
            return fetched
        raise BadInput(f"GitHub no longer has the commit {sha[:7]}.")


def _before_landing(history: Sequence[Commit], number: int | None) -> Sequence[Commit]:
    """A pull request's own time on trunk, until it was reverted, is no excuse for it."""
    start = 0
    for place, commit in enumerate(history):
        reversal, landed = messages.reversal(commit.message), messages.own_pull(commit.message)
        if reversal and any(each.number == number for each in reversal.pulls):
            break
        if landed and landed.number == number:
            start = place + 1
    return history[start:]


def _until_revert(history: Sequence[Commit]) -> Iterator[str]:
    """What failed before a revert may be the very thing that a new attempt brings back."""
    for commit in history:
        yield commit.sha
        if messages.reversal(commit.message):
            return
