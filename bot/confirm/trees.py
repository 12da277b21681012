"""The git trees that a runner tests, as this machine's clone makes them."""

from collections.abc import Mapping, Sequence

from bot.confirm.probe.hunks import Choice, Git, tree_for
from bot.confirm.probe.model import AS_IT_IS, CONFLICTS_WITH_BASE, Unusable, Variant
from bot.git.merge import merge_commits
from bot.git.repository import Repository


def tree_under_test(
    repository: Repository, commit: str, merge_into: str | None, variant: Variant = AS_IT_IS
) -> tuple[str, Choice]:
    """As `tree_for`, with each commit merged into `merge_into`. Raises Unusable."""

    def tree_of(commit: str) -> str:
        if merge_into is None or merge_into == commit:
            return commit
        merge = merge_commits(repository, merge_into, commit)
        if merge.conflicts:
            raise Unusable(CONFLICTS_WITH_BASE)
        return merge.tree

    return tree_for(git_of(repository), tree_of, commit, variant)


def git_of(repository: Repository) -> Git:
    """git as the probe calls it."""

    def git(arguments: Sequence[str], stdin: bytes, variables: Mapping[str, str]) -> bytes:
        return repository.run(*arguments, stdin=stdin, env=variables).data

    return git
