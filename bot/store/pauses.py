"""The repositories where Sheriff is paused, and the jobs that are held back there."""

from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from bot.store.database import Database, metadata

pauses_table = sa.Table(
    "pauses",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
)
_commands = sa.Table(
    "pause_commands",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("comment_id", sa.BigInteger, nullable=False),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("word", sa.Text, nullable=False),
    sa.Column("posted_at", sa.Float, nullable=False, server_default="0"),
)
_held = sa.Table(
    "held_jobs",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("payload", sa.JSON, nullable=False),
    sa.Column("held_at", sa.Float, nullable=False),
)


@dataclass(frozen=True)
class ActivePause:
    by: str
    number: int  # of the issue or pull request where it was asked for


@dataclass(frozen=True, order=True)
class Switch:
    """A `!pause` or a `!resume`. They sort as they were posted."""

    posted_at: float  # to the second; ids only grow, but reviews have a series of their own
    comment_id: int
    position: int
    number: int
    word: str


@dataclass(frozen=True)
class Held:
    id: str  # the same for equal jobs, so that each is kept once
    name: str
    payload: dict[str, Any]
    held_at: float


def get(database: Database, repo: str) -> ActivePause | None:
    rows = database.select(pauses_table, repo=repo.lower())
    return ActivePause(rows[0].by, rows[0].number) if rows else None


def begin(database: Database, repo: str, pause: ActivePause) -> None:
    database.put(pauses_table, repo=repo.lower(), **asdict(pause))


def end(database: Database, repo: str) -> None:
    database.delete(pauses_table, pauses_table.c.repo == repo.lower())


def latest(database: Database, repo: str, switch: Switch) -> Switch:
    """Note this one, and return the last to have been posted. Callers take turns."""
    rows = database.select(_commands, repo=repo.lower())
    last = max(
        [switch, *(Switch(r.posted_at, r.comment_id, r.position, r.number, r.word) for r in rows)]
    )
    database.put(_commands, repo=repo.lower(), **asdict(last))
    return last


def hold(database: Database, repo: str, job: Held) -> None:
    database.put(_held, repo=repo.lower(), **asdict(job))


def held(database: Database, repo: str) -> list[Held]:
    """Newest first."""
    rows = sorted(database.select(_held, repo=repo.lower()), key=lambda row: -row.held_at)
    return [Held(row.id, row.name, row.payload, row.held_at) for row in rows]


def release(database: Database, repo: str, id: str) -> None:
    database.delete(_held, _held.c.repo == repo.lower(), _held.c.id == id)


def prune(database: Database, repo: str, before: float) -> None:
    database.delete(_held, _held.c.repo == repo.lower(), _held.c.held_at < before)
