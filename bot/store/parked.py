"""The real run's jobs that came due during a dry run, and wait for its end."""

import time
from typing import Any

import sqlalchemy as sa

from bot.store.database import Database, metadata

_parked = sa.Table(
    "parked_jobs",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("at", sa.Float, nullable=False),
    sa.Column("ticket", sa.JSON, nullable=False),
)


def park(database: Database, repo: str, ticket: dict[str, Any]) -> None:
    database.put(_parked, repo=repo.lower(), id=ticket["id"], at=time.time(), ticket=ticket)


def tickets(database: Database, repo: str) -> list[dict[str, Any]]:
    """Oldest first."""
    rows = database.select(_parked, repo=repo.lower())
    return [row.ticket for row in sorted(rows, key=lambda row: row.at)]


def release(database: Database, repo: str, id: str) -> None:
    database.delete(_parked, _parked.c.repo == repo.lower(), _parked.c.id == id)
