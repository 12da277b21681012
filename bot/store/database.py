"""The connection, and the schema's migrations."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from bot.errors import BadInput
from bot.store.lock_table import AdvisoryLocks, FileLocks, LockTable
from bot.store.sqlite_engine import sqlite_engine

metadata = sa.MetaData()
_MIGRATION_LOCK = 0x5E41FF
_KEPT_OPEN = 10  # connections; in a rush there may be ten more


def is_unavailable(error: Exception) -> bool:
    """The database is restarting, busy, or out of connections."""
    return isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError)


class _Connections(threading.local):
    """The connection that one thread has open. With two, threads could starve one another."""

    transaction: sa.Connection | None = None
    shared: sa.Connection | None = None  # by lone statements
    is_sharing = False

    def give_back(self) -> None:
        shared, self.shared = self.shared, None
        if shared:
            shared.close()


class Database:
    def __init__(self, url: str) -> None:
        self.on_flush: Callable[[], None] | None = None  # set if the file is to be thrown away
        self._sqlite = url.startswith("sqlite")
        self._thread = _Connections()
        try:
            address = sa.make_url(url)
        except (ValueError, sa.exc.ArgumentError):  # whose message may quote the password
            raise BadInput(
                "DATABASE_URL can't be read. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME."
            ) from None
        self.engine = sqlite_engine(address) if self._sqlite else _postgresql_engine(address)
        self.locks: LockTable = (
            FileLocks(Path(f"{address.database}-locks").resolve())
            if self._sqlite
            else AdvisoryLocks(self.engine)
        )

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """One that this thread begins inside another is part of it."""
        if outer := self._thread.transaction:
            yield outer
            return
        self._thread.give_back()
        with self.engine.begin() as self._thread.transaction:
            try:
                yield self._thread.transaction
            finally:
                self._thread.transaction = None

    @contextmanager
    def on_one_connection(self) -> Iterator[None]:
        """For a burst of lone statements. To take a connection for each doubles its cost."""
        self._thread.is_sharing = True
        try:
            yield
        finally:
            self._thread.is_sharing = False
            self._thread.give_back()

    @property
    def is_sqlite(self) -> bool:
        return self._sqlite

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that can say what to do `on_conflict`."""
        return sqlite.insert(table) if self._sqlite else postgresql.insert(table)

    def put(self, table: sa.Table, **row: object) -> None:
        """Insert a row, or update these columns of the row with its primary key."""
        self.put_all(table, [row])

    def put_all(self, table: sa.Table, rows: list[dict[str, Any]]) -> None:
        with self._lone_statement() as connection:
            connection.execute(_upsert(self._sqlite, table, tuple(rows[0])), rows)

    def select(self, table: sa.Table, **equal: object) -> list[sa.Row[Any]]:
        with self._lone_statement() as connection:
            return list(connection.execute(_select(table, tuple(equal)), equal))

    def delete(self, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> None:
        with self.transaction() as connection:
            connection.execute(table.delete().where(*conditions))

    def flush(self) -> None:
        """See that what is stored outlasts this process, before a write that relies on it."""
        if self.on_flush:
            self.on_flush()

    def close(self) -> None:
        self.engine.dispose()

    def migrate(self, revision: str = "head") -> None:
        """Bring the schema up to date. Several processes may try at once."""
        from alembic import command, config, util  # slow to import, and needed only here

        try:
            with self.transaction() as connection:
                self._lock_schema(connection)
                alembic = config.Config(attributes={"connection": connection})
                alembic.set_main_option("script_location", "bot.store:migrations")
                command.upgrade(alembic, revision)
        except sa.exc.DatabaseError as error:
            reason = str(error.orig).partition("\n")[0]
            raise BadInput(
                f"The database {self.engine.url.database} can't be used: {reason}. "
                "Check DATABASE_URL and SHERIFF_DATA."
            ) from error
        except util.CommandError as error:
            raise BadInput(
                f"The database is a newer Sheriff's, or another program's ({error}). "
                "Upgrade Sheriff, or check DATABASE_URL."
            ) from error
        self.close()  # connections must not cross a fork

    def _lone_statement(self) -> AbstractContextManager[sa.Connection]:
        """It needs no transaction, which on PostgreSQL is two more round trips."""
        if self._sqlite or self._thread.transaction:
            return self.transaction()
        if not self._thread.is_sharing:
            return self._autocommitting()
        self._thread.shared = self._thread.shared or self._autocommitting()
        return nullcontext(self._thread.shared)

    def _autocommitting(self) -> sa.Connection:
        return self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")

    def _lock_schema(self, connection: sa.Connection) -> None:
        if self._sqlite:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))


def _postgresql_engine(address: sa.URL) -> sa.Engine:
    patience = {"connect_timeout": 5}
    return sa.create_engine(
        address,
        connect_args=patience,
        pool_size=_KEPT_OPEN,
        pool_use_lifo=True,  # the last one used has its statements prepared
        pool_pre_ping=True,
        hide_parameters=True,
    )


@cache  # to build the statement takes longer than to run it
def _upsert(on_sqlite: bool, table: sa.Table, columns: tuple[str, ...]) -> sa.Executable:
    insert = sqlite.insert(table) if on_sqlite else postgresql.insert(table)
    changes = {column: insert.excluded[column] for column in columns}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)


@cache
def _select(table: sa.Table, columns: tuple[str, ...]) -> sa.Executable:
    equal = (table.c[column] == sa.bindparam(column) for column in columns)
    return table.select().where(*equal).order_by(*table.primary_key)
