"""Which workers are alive, so that a dead one's jobs can be adopted."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.store.database import Database, metadata

_workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("alive_until", sa.Float, nullable=False),
    sa.Column("host", sa.Text),
    sa.Column("lanes", sa.JSON(none_as_null=True)),
)


@dataclass(frozen=True)
class LiveWorker:
    id: str
    host: str
    lanes: tuple[str, ...]


def beat(database: Database, worker: str, alive_until: float) -> None:
    database.put(_workers, id=worker, alive_until=alive_until)


def check_in(database: Database, worker: LiveWorker, alive_until: float) -> None:
    """Beat, and hold a lock for life, so that its loss shows the worker's death at once."""
    if not database.locks.take(_life(worker.id), worker):
        database.locks.renew()
    database.put(
        _workers, id=worker.id, alive_until=alive_until, host=worker.host, lanes=worker.lanes
    )


def note_deaths(database: Database, overdue: float) -> None:
    """Cut short the time of those that have lost their lock, and are not good until `overdue`."""
    late = _workers.c.alive_until.between(1, overdue)
    with database.transaction() as connection:
        suspects = list(connection.scalars(sa.select(_workers.c.id).where(late)))
    if gone := [worker for worker in suspects if database.locks.is_free(_life(worker))]:
        expire = _workers.update().where(_workers.c.id.in_(gone), late).values(alive_until=0)
        with database.transaction() as connection:
            connection.execute(expire)


def alive(database: Database, now: float) -> list[LiveWorker]:
    return [_worker(row) for row in database.select(_workers) if row.alive_until >= now]


def hung(database: Database, now: float) -> list[LiveWorker]:
    """Those that are silent, yet hold their locks. No other may do their jobs: they may wake."""
    silent = (row for row in database.select(_workers) if row.alive_until < now)
    return [_worker(row) for row in silent if not database.locks.is_free(_life(row.id))]


def dead(database: Database, now: float) -> list[str]:
    with database.transaction() as connection:
        return list(
            connection.scalars(sa.select(_workers.c.id).where(_workers.c.alive_until < now))
        )


def forget(database: Database, workers: Collection[str], now: float) -> None:
    """Spares one that was only stalled, and has beaten again."""
    database.delete(_workers, _workers.c.id.in_(workers), _workers.c.alive_until < now)


def _worker(row: sa.Row[Any]) -> LiveWorker:
    return LiveWorker(row.id, row.host or "", tuple(row.lanes or ()))


def _life(worker: str) -> str:
    return f"worker {worker}"
