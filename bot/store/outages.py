"""Asks the history where else a failure has lately been seen."""

from collections.abc import Sequence
from dataclasses import fields

import sqlalchemy as sa

from bot.store.database import Database, metadata
from bot.store.failures import Record

_MOST = 500


def lately(
    database: Database, repo: str, fingerprints: Sequence[str], since: float
) -> list[Record]:
    """The latest failures with one of the first few hundred fingerprints, newest first."""
    row = metadata.tables["failures"].c
    query = (
        sa.select(*(row[field.name] for field in fields(Record)))
        .where(row.repo == repo.lower(), row.failed_at > since)
        .where(row.fingerprint.in_(fingerprints[:_MOST]))
        .order_by(row.failed_at.desc())
        .limit(_MOST)
    )
    with database.transaction() as connection:
        return [Record(*each) for each in connection.execute(query)]
