"""A patch that something has proposed, and the change that it is meant for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from bot.confirm.probe.hunks import with_patch
from bot.confirm.probe.model import AS_IT_IS, Request, Variant
from bot.confirm.trees import git_of, tree_under_test
from bot.git.repository import GitFailed, Repository
from bot.history.snapshot import Snapshot

Source = Literal["mechanical", "skip", "model", "undo"]


@dataclass(frozen=True)
class Candidate:
    source: Source
    description: str  # sentences; a model's are its own words
    tree: str  # the tested tree with the patch
    guarded: tuple[str, ...] = ()  # the tests that it skips on this hardware


@dataclass(frozen=True)
class ChangeUnderTest:
    """Tests run in the merge that CI tested, but a patch is for head."""

    repository: Repository
    request: Request

    @cached_property
    def tested(self) -> Snapshot:
        return Snapshot(self.repository, self.tree_with(AS_IT_IS))

    @cached_property
    def base(self) -> Snapshot:
        return Snapshot(self.repository, self.request.base)

    def tree_with(self, variant: Variant) -> str:
        request = self.request
        tree, _ = tree_under_test(self.repository, request.head, request.merge_into, variant)
        return self.repository.run("rev-parse", f"{tree}^{{tree}}").text

    def patch_for(self, tree: str) -> str | None:
        """A diff against head that makes `tree` of the tested one. None if no text does."""
        repository, head = self.repository, self.request.head
        patched = applied(repository, head, repository.diff(self.tested.tree, tree))
        patch = repository.diff(head, patched) if patched else ""
        return patch if applied(repository, self.tested.tree, patch) == tree else None


def applied(repository: Repository, commit: str, patch: str) -> str | None:
    """The tree with the patch, if that applies."""
    try:
        return with_patch(git_of(repository), commit, patch) if patch else None
    except GitFailed:
        return None
