"""One commit applied to a tree, or taken back out of it, with no checks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.errors import BadInput
from bot.git.merge import Merge, merge_trees
from bot.git.objects import Identity, RawCommit, read_commits, write_commits
from bot.git.repository import Commit, Repository
from bot.history.messages import merged_title, with_origin


@dataclass(frozen=True)
class Tip:
    """Where a branch in the making has got to."""

    commit: str
    tree: str

    def is_unchanged_by(self, merge: Merge) -> bool:
        return merge.tree == self.tree and not merge.conflicts


@dataclass(frozen=True)
class CommitDiff:
    """A commit, as the difference from its first parent."""

    sha: str
    stored: RawCommit
    before: Tip | None

    def apply(self, repository: Repository, tree: str) -> Merge:
        base = self.before.commit if self.before else None
        return merge_trees(repository, base, tree, self.stored.tree)

    def undo(self, repository: Repository, tree: str) -> Merge:
        before = self.before.tree if self.before else repository.run("mktree").text
        return merge_trees(repository, self.sha, tree, before)

    def commit(self, repository: Repository, tree: str, parent: Tip, committer: Identity) -> Tip:
        """Record `tree` as a pick of this change, by the same author at the same time."""
        # Latin-1 maps bytes to text one to one, so a message in any encoding comes through.
        message = with_origin(self.stored.message.decode("latin-1"), self.sha).encode("latin-1")
        copy = replace(
            self.stored,
            tree=tree,
            parents=(parent.commit,),
            committer=committer.now(),
            message=message,
        )
        return Tip(write_commits(repository, copy)[0], tree)


def as_one_commit(repository: Repository, change: CommitDiff, title: str | None) -> CommitDiff:
    """A merge's pick is by the author of what it merged, under the pull request's title."""
    if len(change.stored.parents) < 2:
        return change
    merge = repository.commit(change.sha)
    own = [each.sha for each in repository.merged_by(merge) if len(each.parents) < 2]
    [first] = read_commits(repository, own[-1:]) or [None]
    stored = replace(change.stored, author=first.author) if first else change.stored
    if subject := merged_title(merge.message) or (merge.subject.startswith("Merge ") and title):
        rest = merge.message.split("\n", 3)[3:] if merged_title(merge.message) else []
        stored = replace(stored, message="\n".join([subject, *rest]).encode(), encoding=b"")
    return replace(change, stored=stored)


def resolve_all(
    repository: Repository, commits: Sequence[str], *branches: str
) -> tuple[list[Commit], list[str]]:
    """The commits, once each, and the branches' tips."""
    if not commits:
        raise BadInput("Name at least one commit.")
    shas = repository.resolve_each([*commits, *branches])
    return repository.commits(shas[: len(commits)]), shas[len(commits) :]


def read_changes(
    repository: Repository, shas: list[str], onto: str
) -> tuple[list[CommitDiff], Tip]:
    """The commits to apply and the one to apply them to, all named by full id."""
    names = [name for sha in (*shas, onto) for name in (sha, f"{sha}^")]
    *sources, target, _ = read_commits(repository, names)
    if target is None:
        raise BadInput(f"The commit {onto} isn't in this clone. Fetch it first.")
    changes = map(partial(_change, repository), shas, sources[::2], sources[1::2])
    return list(changes), Tip(onto, target.tree)


def _change(
    repository: Repository, sha: str, stored: RawCommit | None, parent: RawCommit | None
) -> CommitDiff:
    if stored is None:
        raise BadInput(f"The commit {sha} isn't in this clone. Fetch it first.")
    if stored.parents and parent is None:  # a shallow clone hides it, but may have it
        [parent] = read_commits(repository, stored.parents[:1])
    if stored.parents and parent is None:
        raise BadInput(
            f"This shallow clone ends at {sha[:12]}, so what that commit changed is unknown."
            " Run `git fetch --deepen=1`."
        )
    return CommitDiff(sha, stored, Tip(stored.parents[0], parent.tree) if parent else None)
