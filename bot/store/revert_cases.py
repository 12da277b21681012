"""What CI's logs said about each reverted commit."""

from typing import Any

import sqlalchemy as sa

from bot.store.database import Database, metadata

_cases = sa.Table(
    "revert_cases",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("sha", sa.Text, primary_key=True),
    sa.Column("facts", sa.JSON, nullable=False),
)


def save(database: Database, repo: str, sha: str, facts: Any) -> None:
    database.put(_cases, repo=repo.lower(), sha=sha, facts=facts)


def get(database: Database, repo: str, sha: str) -> Any:
    (row,) = database.select(_cases, repo=repo.lower(), sha=sha)
    return row.facts
