"""The database as a dry run sees it: with tables of its own in front of the real run's.

They have the same names, and lie in a schema (PostgreSQL) or a file (SQLite) that is searched
first. So no query needs to know of dry runs, and a new table is kept apart from its first day.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from bot.store.database import Database
from bot.store.tables import TABLES

_SCHEMA = "dry_run"
# Besides those that are about no repository: these hold what is true whether Sheriff writes or not.
_SHARED = {
    *("ci_jobs", "ci_runs", "failures", "pull_summaries", "watched_branches"),
    *("job_runs", "overrides", "parked_jobs", "stand_in_counts", "withheld_writes"),
}
_SEARCH_FIRST = sa.text(
    f"SELECT set_config('search_path', '{_SCHEMA}, ' || current_setting('search_path'), true)"
)


class DryDatabase(Database):
    def __init__(self, real: Database) -> None:
        url = real.engine.url
        own = url.set(database=_file_beside(real)) if real._sqlite else url
        super().__init__(own.render_as_string(hide_password=False))
        self.locks = real.locks
        if self._sqlite:

            @sa.event.listens_for(self.engine, "connect")
            def attach(connection: Any, _: Any) -> None:
                connection.execute("ATTACH ? AS real", [url.database])

        self._make_tables()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with super().transaction() as connection:
            if not self._sqlite:
                connection.execute(_SEARCH_FIRST)
            yield connection

    def forget(self, repo: str) -> None:
        with self._own_tables() as connection:
            for table in _kept_apart():
                connection.execute(table.delete().filter_by(repo=repo.lower()))

    def _lone_statement(self) -> AbstractContextManager[sa.Connection]:
        return self.transaction()

    def _make_tables(self) -> None:
        """They are never migrated: one that a release has changed starts empty again."""
        with self._own_tables() as connection:
            self._lock_schema(connection)
            there = sa.inspect(connection)
            if not (self._sqlite or there.has_schema(_SCHEMA)):
                connection.execute(sa.schema.CreateSchema(_SCHEMA))
            columns = there.get_multi_columns(self._schema)
            for table in _kept_apart():
                names = {each["name"] for each in columns.get((self._schema, table.name), ())}
                if names != set(table.columns.keys()):
                    table.drop(connection, checkfirst=True)
                    table.create(connection)

    @property
    def _schema(self) -> str:
        return "main" if self._sqlite else _SCHEMA

    @contextmanager
    def _own_tables(self) -> Iterator[sa.Connection]:
        """Every name is given in full, so that none can fall through to the real run's table."""
        with super().transaction() as connection:
            yield connection.execution_options(schema_translate_map={None: self._schema})


@cache
def dry_database(real: Database) -> DryDatabase:
    """Made at first use, so that a server which never has a dry run gets no such tables."""
    return DryDatabase(real)


def has_had_dry_run(real: Database) -> bool:
    if real._sqlite:
        return Path(_file_beside(real)).exists()
    with real.transaction() as connection:
        return sa.inspect(connection).has_schema(_SCHEMA)


def _file_beside(real: Database) -> str:
    return f"{real.engine.url.database}-dry-run"


def _kept_apart() -> list[sa.Table]:
    tables = TABLES.values()
    return [table for table in tables if "repo" in table.columns and table.name not in _SHARED]
