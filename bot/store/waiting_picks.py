"""Cherry-picks that were asked for before the merge."""

from typing import Any

import sqlalchemy as sa

from bot.store.database import Database, metadata

waiting_table = sa.Table(
    "waiting_picks",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("purpose", sa.Text, primary_key=True),
    sa.Column("request", sa.JSON, nullable=False),
)


def remember(
    database: Database, repo: str, number: int, purpose: str, request: dict[str, Any]
) -> None:
    database.put(waiting_table, repo=repo.lower(), number=number, purpose=purpose, request=request)


def on(database: Database, repo: str, number: int) -> dict[str, dict[str, Any]]:
    """The requests, by the purpose of their replies."""
    rows = database.select(waiting_table, repo=repo.lower(), number=number)
    return {row.purpose: row.request for row in rows}


def forget(database: Database, repo: str, number: int, purpose: str) -> None:
    row = waiting_table.delete().filter_by(repo=repo.lower(), number=number, purpose=purpose)
    with database.transaction() as connection:
        connection.execute(row)
