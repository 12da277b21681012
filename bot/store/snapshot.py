"""Some tables of one repository as JSON, which a later release loads through its migrations."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.store.database import Database

Row = dict[str, Any]  # as SQLite holds it, so that a JSON column is text


@dataclass(frozen=True)
class Snapshot:
    revision: str  # of the schema
    tables: dict[str, list[Row]]


def dump(database: Database, names: Iterable[str]) -> Snapshot:
    with database.transaction() as connection:

        def rows(name: str) -> list[Row]:
            found = connection.execute(sa.select(sa.text("*")).select_from(sa.table(name)))
            return [{key: _as_json(it) for key, it in row.items()} for row in found.mappings()]

        tables = {name: rows(name) for name in names}
        return Snapshot(rows("alembic_version")[0]["version_num"], tables)


def load(database: Database, snapshot: Snapshot, repo: str) -> None:
    """Into an empty database, under the name that the repository has now."""
    database.migrate(snapshot.revision)
    with database.transaction() as connection:
        for name, rows in snapshot.tables.items():
            if stored := [_as_stored(row, repo) for row in rows]:
                connection.execute(sa.table(name, *map(sa.column, rows[0])).insert(), stored)
    database.migrate()


def _as_json(value: Any) -> Any:
    """The only bytes are compressed JSON, and whoever opens a snapshot should see what it holds."""
    return {"compressed": zlib.decompress(value).decode()} if isinstance(value, bytes) else value


def _as_stored(row: Row, repo: str) -> Row:
    values = {
        key: zlib.compress(value["compressed"].encode()) if isinstance(value, dict) else value
        for key, value in row.items()
    }
    return values | ({"repo": repo.lower()} if "repo" in row else {})
