"""When each chore that all workers share was last done."""

import sqlalchemy as sa

from bot.store.database import Database, metadata

_chores = sa.Table(
    "chores",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("done_at", sa.Float, nullable=False),
)


def last_done(database: Database, name: str) -> float | None:
    return next((row.done_at for row in database.select(_chores, name=name)), None)


def note_done(database: Database, name: str, at: float) -> None:
    database.put(_chores, name=name, done_at=at)
