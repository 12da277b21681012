"""The change under test, as git sees it: what it was built on, and its diff."""

import logging
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from bot.ci.renames import Renames
from bot.diagnosis.blame import SuspectDiff
from bot.diagnosis.finding import Finding
from bot.errors import BadInput
from bot.git.repository import Commit, Repository
from bot.github import past
from bot.github.actions import WorkflowRun
from bot.github.model import Pull
from bot.history import messages
from bot.history.renames import renames_between
from bot.history.revisions import Revisions, changed_files, holds_change
from bot.jobs.job import Context
from bot.logs.account import Checkout

log = logging.getLogger(__name__)
_LANDING_WINDOW = 1000  # commits in which to look for the pull request's own earlier landing


@dataclass(frozen=True)
class Change:
    """A pull request's head; or, with no `pull`, a commit on `branch`. git is asked on demand."""

    context: Context
    sha: str
    branch: str  # the base
    pull: Pull | None = None
    _lines: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False)
    _bases: dict[Hashable, str | None] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, context: Context, pull: Pull) -> "Change":
        return cls(context, pull.head.sha, pull.base.ref, pull)

    @property
    def is_on_branch(self) -> bool:
        return self.pull is None

    @cached_property
    def number(self) -> int | None:
        """The pull request's number, or that of the one which landed as this commit."""
        if self.pull:
            return self.pull.number
        landed = messages.own_pull(self._commit.message)
        return landed.number if landed else None

    @cached_property
    def merge_base(self) -> str | None:
        """The commit that the change's own commits follow."""
        if self.pull is None:
            return next(iter(self._commit.parents), None)
        # Once it has landed, the tip holds the change itself.
        tip = self._tip if self.pull.state == "open" else None
        return self._repository.merge_base(tip or self._last_known_base, self._commit.sha)

    def revisions(
        self, run: WorkflowRun | None = None, checkouts: Sequence[Checkout] = ()
    ) -> Revisions | None:
        """What a run tested, best known from the `checkouts` in its log. None with no base."""
        if self.merge_base is None:
            return None
        is_merged = self.pull and (run is None or run.event.startswith("pull_request"))
        if (asked := (run, *checkouts)) not in self._bases:
            self._bases[asked] = self._tested_base(run, checkouts) if is_merged else None
        return Revisions(self.sha, self.merge_base, self._bases[asked] or self.merge_base)

    def baseline_commits(self, revisions: Revisions) -> list[list[str]]:
        """Each line of commits whose results may speak for the base, nearest first."""
        return [self._line_from(revisions.tested_base)]

    def has_landed(self, sha: str) -> bool:
        """Whether a failure at one of `baseline_commits` is the base branch's own."""
        return True

    def changed_since(self, sha: str, tested_base: str) -> frozenset[str]:
        """The files that others have changed between one of `baseline_commits` and the base."""
        changed = changed_files(self._repository, sha, tested_base)
        landed_before = self._line_from(tested_base)[:1] != [tested_base]
        return changed - self.files if landed_before else changed

    @cached_property
    def files(self) -> frozenset[str]:
        base = self.merge_base
        return changed_files(self._repository, base, self.sha) if base else frozenset()

    def is_held_by(self, sha: str) -> bool:
        """Whether that commit has this change in it, or may: a lost one can't be looked at."""
        base = self.merge_base
        is_here = self._repository.find(sha) or self.context.mirror.fetch_commit(sha)
        return not (base and is_here) or holds_change(self._repository, sha, base or "", self.sha)

    def is_unrelated_to(self, sha: str) -> bool:
        """Whether that commit, which must have been fetched, has none of this change's commits."""
        shared, base = self._repository.merge_base(sha, self.sha), self.merge_base
        return bool(shared and base and self._repository.is_ancestor(shared, base))

    def renames(self, tests: Collection[str]) -> Renames:
        """From the change's names for these tests, and for any file, to the base's."""
        base = self.merge_base
        return renames_between(self._repository, self.sha, base, tests) if base else Renames()

    def blamed(self, finding: Finding) -> Finding:
        """With the changed line that it points to, if any, and advice that fits."""
        try:
            return self._suspect_diff.blamed(finding)
        except Exception:  # the diagnosis stands without it
            log.exception("Blaming %s failed", self.sha)
            return finding

    @cached_property
    def _suspect_diff(self) -> SuspectDiff:
        return SuspectDiff(self.diff, partial(self._repository.read_text, self.sha))

    @cached_property
    def _commit(self) -> Commit:
        return self.context.mirror.repository.commit(self._fetch(self.sha))

    @cached_property
    def diff(self) -> str:
        return self._repository.diff(self.merge_base, self.sha) if self.merge_base else ""

    @property
    def _repository(self) -> Repository:
        return self.context.mirror.repository

    @cached_property
    def _tip(self) -> str | None:
        return self.context.mirror.fetch_branch(self.branch)

    @cached_property
    def _last_known_base(self) -> str:
        """The base's tip at the last push. GitHub does not keep it up to date."""
        assert self.pull
        return self._fetch(self.pull.base.sha)

    def _tested_base(self, run: WorkflowRun | None, checkouts: Sequence[Checkout]) -> str | None:
        merged = [e.merged[1] for e in checkouts if e.merged and e.merged[0] == self.sha]
        if merged and self._is_between(self.merge_base, merged[-1]):
            return merged[-1]
        if not merged and any(self.sha.startswith(each.commit) for each in checkouts):
            return None  # the workflow asks for the head itself
        known = self._last_known_base
        if run and self._tip not in (None, known):
            cache, key = self.context.cache, f"base-of-run/{run.id}/{self.branch}"
            pushed = cache.get(key, str) or past.last_push_before(
                self.context.github, self.branch, run
            )
            known = pushed if pushed and self._is_between(known, pushed) else known
            cache.put(key, str, known)
        return known if self._repository.is_ancestor(self.merge_base or known, known) else None

    def _is_between(self, oldest: str | None, sha: str) -> bool:
        """Whether the base branch has a commit after another. A log may name any at all."""
        repository, tip = self._repository, self._tip
        on_branch = tip and repository.find(sha) and repository.is_ancestor(sha, tip)
        return bool(on_branch and oldest and repository.is_ancestor(oldest, sha))

    def _line_from(self, base: str) -> list[str]:
        if base not in self._lines:
            window = ("--first-parent", f"--max-count={_LANDING_WINDOW}", base, "--")
            history = _before_landing(self._repository.log(*window), self.number)
            depth = self.context.policy.diagnosis.baseline_commits
            self._lines[base] = list(_until_revert(history[:depth]))
        return self._lines[base]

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
        if messages.is_revert(commit.message):
            return
