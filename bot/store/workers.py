"""Which workers are alive, so that a dead one's jobs can be adopted."""

from collections.abc import Collection

import sqlalchemy as sa

from bot.store.database import Database, metadata

_workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("alive_until", sa.Float, nullable=False),
)


def beat(database: Database, worker: str, alive_until: float) -> None:
    database.put(_workers, id=worker, alive_until=alive_until)


def dead(database: Database, now: float) -> list[str]:
    with database.transaction() as connection:
        return list(
            connection.scalars(sa.select(_workers.c.id).where(_workers.c.alive_until < now))
        )


def forget(database: Database, workers: Collection[str], now: float) -> None:
    """Spares one that was only stalled, and has beaten again."""
    with database.transaction() as connection:
        connection.execute(
            _workers.delete().where(_workers.c.id.in_(workers), _workers.c.alive_until < now)
        )
