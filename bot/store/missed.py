"""The webhooks that GitHub could not deliver, and when to ask for each again."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from bot.store.database import Database, metadata

missed_table = sa.Table(
    "missed_deliveries",
    metadata,
    sa.Column("guid", sa.Text, primary_key=True),
    sa.Column("attempt", sa.BigInteger, nullable=False),
    sa.Column("urgency", sa.Integer, nullable=False),
    sa.Column("missed_at", sa.Float, nullable=False),
    sa.Column("times_asked", sa.Integer, nullable=False),
    sa.Column("due", sa.Float),
)


@dataclass(frozen=True)
class Missed:
    guid: str  # the same at every attempt
    attempt: int  # GitHub's id for the latest that failed
    urgency: int  # the lowest goes first
    missed_at: float  # at the first attempt
    times_asked: int = 0
    due: float | None = 0  # None once asked for: only another failure brings it back


def known(database: Database, guids: Iterable[str]) -> dict[str, Missed]:
    with database.transaction() as connection:
        rows = connection.execute(missed_table.select().where(missed_table.c.guid.in_(guids)))
        return {row["guid"]: Missed(**row) for row in rows.mappings()}


def save(database: Database, missed: Missed) -> None:
    database.put(missed_table, **asdict(missed))


def due(database: Database, now: float, limit: int) -> list[Missed]:
    query = missed_table.select().where(missed_table.c.due <= now).limit(limit)
    in_turn = query.order_by(
        missed_table.c.urgency, missed_table.c.missed_at, missed_table.c.attempt
    )
    with database.transaction() as connection:
        return [Missed(**row) for row in connection.execute(in_turn).mappings()]


def prune(database: Database, before: float) -> None:
    database.delete(missed_table, missed_table.c.missed_at < before)
