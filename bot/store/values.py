"""Typed values by key: a cache that is safe to lose, and the state that flows must not lose."""

import functools
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar, cast

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from bot.store.database import Database, metadata

T = TypeVar("T")

_adapter: Any = functools.cache(TypeAdapter)


def _table(name: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("repo", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.LargeBinary, nullable=False),  # JSON, compressed
        sa.Column("stored_at", sa.Float, nullable=False),
        sa.Index(f"{name}_by_age", "repo", "stored_at"),
    )


@dataclass(frozen=True)
class _Values:
    table: ClassVar[sa.Table]
    database: Database
    repo: str

    def get(self, key: str, kind: type[T]) -> T | None:
        for row in self.database.select(self.table, repo=self.repo.lower(), key=key):
            return cast(T, _adapter(kind).validate_json(zlib.decompress(row.value)))
        return None

    def put(self, key: str, kind: type[T], value: T) -> T:
        packed, repo = zlib.compress(_adapter(kind).dump_json(value)), self.repo.lower()
        self.database.put(self.table, repo=repo, key=key, value=packed, stored_at=time.time())
        return value

    def prune(self, before: float) -> None:
        row = self.table.c
        self.database.delete(self.table, row.repo == self.repo.lower(), row.stored_at < before)


class Cache(_Values):
    """What can be fetched again, such as what a log says. A value's shape may change freely."""

    table = _table("memos")

    def get(self, key: str, kind: type[T]) -> T | None:
        with suppress(ValidationError):
            return super().get(key, kind)
        return None


class FlowState(_Values):
    """What nothing else records. A value outlives the release, so a new field needs a default."""

    table = _table("flow_state")
