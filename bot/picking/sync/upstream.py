"""Merges upstream into a fork's branch. It writes objects, but never a ref."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.errors import BadInput
from bot.git.merge import ConflictKind, merge_commits
from bot.git.objects import SHERIFF, Identity, write_commit
from bot.git.repository import Repository


@dataclass(frozen=True)
class UpstreamMerge:
    """`commit` has both as parents, and holds the markers if there are `conflicts`."""

    commit: str
    tree: str
    incoming: int  # upstream's commits that the branch lacked
    conflicts: tuple[str, ...]
    kinds: Mapping[str, ConflictKind]


def merge_upstream(
    repository: Repository,
    branch: str,
    upstream: str,
    *,
    message: str,
    committer: Identity = SHERIFF,
) -> UpstreamMerge | None:
    """The merge, or None if the branch already has all of upstream."""
    ours, theirs = repository.resolve(branch), repository.resolve(upstream)
    base = repository.merge_base(ours, theirs)
    if base is None:
        raise BadInput("The branch and its upstream share no history. Check the upstream's name.")
    if base == theirs:
        return None
    merge = merge_commits(repository, ours, theirs)
    commit = write_commit(repository, merge.tree, (ours, theirs), message, committer)
    incoming = repository.run("rev-list", "--count", theirs, f"^{ours}", "--").text
    return UpstreamMerge(commit, merge.tree, int(incoming), merge.conflicts, merge.kinds)
