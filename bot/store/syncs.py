"""What each branch's last sync found, and what marked pull requests landed as."""

from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from bot.store.database import Database, metadata

syncs_table = sa.Table(
    "syncs",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("branch", sa.Text, primary_key=True),
    sa.Column("issue", sa.Integer, nullable=False),
    sa.Column("planned_by", sa.Text),
    sa.Column("rows", sa.JSON, nullable=False),
)
_landings = sa.Table(
    "landings",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("closed_at", sa.Text, nullable=False),
    sa.Column("commits", sa.JSON, nullable=False),
)


@dataclass(frozen=True)
class LastSync:
    issue: int
    planned_by: str | None  # the job that was the first scheduled run
    rows: list[dict[str, Any]]


def last(database: Database, repo: str, branch: str) -> LastSync | None:
    found = database.select(syncs_table, repo=repo.lower(), branch=branch)
    return next((LastSync(row.issue, row.planned_by, row.rows) for row in found), None)


def save(database: Database, repo: str, branch: str, sync: LastSync) -> None:
    database.put(syncs_table, repo=repo.lower(), branch=branch, **asdict(sync))


def landings(database: Database, repo: str) -> dict[tuple[int, str], list[str]]:
    """By number and time of closing, since a pull request that lands again closes again."""
    rows = database.select(_landings, repo=repo.lower())
    return {(row.number, row.closed_at): row.commits for row in rows}


def note_landing(
    database: Database, repo: str, number: int, closed_at: str, commits: list[str]
) -> None:
    database.put(_landings, repo=repo.lower(), number=number, closed_at=closed_at, commits=commits)
