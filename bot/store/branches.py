"""The latest commits of each watched branch."""

from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.history.summary import CommitSummary
from bot.store.database import Database, metadata

MOST_COMMITS = 200
_COMMITS = TypeAdapter(list[CommitSummary])

_branches = sa.Table(
    "watched_branches",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("is_trunk", sa.Boolean, nullable=False),
    sa.Column("commits", sa.Text, nullable=False),  # JSON, which pydantic reads fastest as text
)


@dataclass(frozen=True)
class WatchedBranch:
    name: str
    is_trunk: bool
    commits: list[CommitSummary]  # its first-parent line, newest first; none once it is deleted

    @property
    def release(self) -> str | None:
        """Its name, unless it is trunk."""
        return None if self.is_trunk else self.name


def save(database: Database, repo: str, branch: WatchedBranch) -> None:
    """There is one trunk, so one that has been renamed or replaced is forgotten."""
    row, commits = _branches.c, _COMMITS.dump_json(branch.commits[:MOST_COMMITS]).decode()
    database.put(
        _branches, repo=repo.lower(), name=branch.name, is_trunk=branch.is_trunk, commits=commits
    )
    if branch.is_trunk:
        database.delete(_branches, row.repo == repo.lower(), row.is_trunk, row.name != branch.name)


def get(database: Database, repo: str, name: str) -> WatchedBranch | None:
    return next(iter(_select(database, repo, name=name)), None)


def of(database: Database, repo: str) -> list[WatchedBranch]:
    return _select(database, repo)


def names(database: Database, repo: str) -> list[str]:
    with database.transaction() as connection:
        return list(connection.scalars(sa.select(_branches.c.name).filter_by(repo=repo.lower())))


def prune(database: Database, repo: str, synced: list[str]) -> None:
    """Forget the release branches that are no longer watched."""
    row = _branches.c
    database.delete(_branches, row.repo == repo.lower(), ~row.is_trunk, row.name.not_in(synced))


def _select(database: Database, repo: str, **equal: object) -> list[WatchedBranch]:
    rows = database.select(_branches, repo=repo.lower(), **equal)
    return [WatchedBranch(r.name, r.is_trunk, _COMMITS.validate_json(r.commits)) for r in rows]
