"""What was worked out once and need not be again, such as what a log says. Safe to lose."""

import time
import zlib

import sqlalchemy as sa

from bot.store.database import Database, metadata

_memos = sa.Table(
    "memos",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.LargeBinary, nullable=False),
    sa.Column("stored_at", sa.Float, nullable=False),
    sa.Index("memos_by_age", "repo", "stored_at"),
)


def get(database: Database, repo: str, key: str) -> bytes | None:
    query = sa.select(_memos.c.value).where(_memos.c.repo == repo.lower(), _memos.c.key == key)
    with database.transaction() as connection:
        packed = connection.scalar(query)
    return None if packed is None else zlib.decompress(packed)


def put(database: Database, repo: str, key: str, value: bytes) -> None:
    packed = zlib.compress(value)
    database.put(_memos, repo=repo.lower(), key=key, value=packed, stored_at=time.time())


def prune(database: Database, repo: str, before: float) -> None:
    database.delete(_memos, _memos.c.repo == repo.lower(), _memos.c.stored_at < before)
