"""Local branches, for the command line. None is ever moved."""

from itertools import count

from bot.git.objects import SHERIFF, Identity
from bot.git.repository import Repository


def configured_identity(repository: Repository) -> Identity:
    """Whom git would commit as, or else Sheriff."""
    ident = repository.run(
        "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT", allow=(0, 128)
    )
    name, found, rest = ident.text.partition(" <")
    return Identity(name, rest.partition(">")[0]) if found else SHERIFF


def create_branch(repository: Repository, name: str, commit: str, base: str) -> tuple[str, str]:
    """Point a new branch at `commit`, and return the branch and its commit.

    A branch of that name that already makes the same commits on `base` is returned as it is.
    If it holds anything else, the new one is `name-2`, and so on.
    """
    refs = repository.run(
        "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"
    )
    taken = dict(line.split(" ") for line in refs.text.split("\n") if line)
    if any(name.startswith(f"{branch}/") for branch in taken):
        name = name.replace("/", "-")
    branch, numbers = name, count(2)
    while any(f"{other}/".startswith(f"{branch}/") for other in taken):
        if branch in taken and _work(repository, taken[branch], base) == _work(
            repository, commit, base
        ):
            return branch, taken[branch]
        branch = f"{name}-{next(numbers)}"
    # The empty old value makes git refuse, should the branch have appeared meanwhile.
    repository.run("update-ref", f"refs/heads/{branch}", commit, "")
    return branch, commit


def _work(repository: Repository, tip: str, base: str) -> bytes:
    """What lies between two commits, whoever committed it and whenever."""
    shape = ("--no-commit-header", "--format=%m %T %B")
    return repository.run("rev-list", *shape, f"{base}...{tip}", "--").data
