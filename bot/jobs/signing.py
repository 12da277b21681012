"""Makes Sheriff's new commits again, as a repository wants them: signed off, or signed."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256

from bot.git.objects import Identity, RawCommit, read_commits, write_commits
from bot.github import signed_commits
from bot.history.messages import with_trailer
from bot.jobs.job import Context


def signed_off(context: Context, tip: str, by: Identity) -> str:
    """With the line that a DCO check looks for."""

    def make(commit: RawCommit) -> str:
        text = with_trailer(commit.text, f"Signed-off-by: {by.name} <{by.email}>")
        again = replace(commit, message=text.encode(), encoding=b"")
        return write_commits(context.mirror.repository, again)[0]

    return _made_again(context, tip, make)


def signed(context: Context, tip: str, branch: str) -> str:
    """GitHub signs a commit that an App makes through the API, if it is given no author."""
    github, mirror = context.github, context.mirror
    # No rule covers a ref that is not a branch, so this brings GitHub the commits' trees.
    staging = f"refs/sheriff/signing/{sha256(branch.encode()).hexdigest()[:16]}"
    mirror.stage(tip, staging)

    def make(commit: RawCommit) -> str:
        author = commit.author.decode(errors="replace").rsplit(" ", 2)[0]
        is_ours = author.startswith(f"{github.login} <")
        text = commit.text if is_ours else with_trailer(commit.text, f"Co-authored-by: {author}")
        # Remembered, as a rate limit may interrupt a long series.
        key = f"signed/{sha256(repr((commit.tree, commit.parents, text)).encode()).hexdigest()}"
        return context.cache.get(key, str) or context.cache.put(
            key, str, signed_commits.create(github, commit.tree, commit.parents, text)
        )

    try:
        made = _made_again(context, tip, make)
        signed_commits.point(github, staging, made)
    finally:
        mirror.unstage(staging)
    return made


def _made_again(context: Context, tip: str, make: Callable[[RawCommit], str]) -> str:
    shas, repository = context.mirror.unpublished(tip), context.mirror.repository
    new: dict[str, str] = {}
    for sha, commit in zip(shas, read_commits(repository, shas), strict=True):
        assert commit
        new[sha] = make(replace(commit, parents=tuple(new.get(e, e) for e in commit.parents)))
    return new.get(tip, tip)
