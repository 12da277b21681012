"""Connections to a SQLite file on which a busy worker can't keep a webhook waiting."""

import re
import sqlite3
import time
from contextlib import suppress

import sqlalchemy as sa

_PATIENCE_SECONDS = 30
_TRIES, _PAUSE_SECONDS = 1000, 0.0005
_WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE)\b")  # where the driver would begin a transaction


def sqlite_engine(address: str | sa.URL) -> sa.Engine:
    patience = {"timeout": _PATIENCE_SECONDS}
    engine = sa.create_engine(address, connect_args=patience, hide_parameters=True)
    sa.event.listen(engine, "connect", _enforce_foreign_keys)
    sa.event.listen(engine, "before_cursor_execute", _take_write_lock)
    return engine


def _enforce_foreign_keys(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")  # DBOS deletes a job's steps through them


def _take_write_lock(_: sa.Connection, cursor: sqlite3.Cursor, statement: str, *__: object) -> None:
    """Try often at first. SQLite's own wait sleeps up to 100 ms at a time, and misses its turn."""
    connection = cursor.connection
    if connection.in_transaction or not _WRITE.match(statement):
        return
    connection.execute("PRAGMA busy_timeout = 0")
    for _try in range(_TRIES):
        with suppress(sqlite3.OperationalError):
            connection.execute("BEGIN IMMEDIATE")
            break
        time.sleep(_PAUSE_SECONDS)
    connection.execute(f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000}")
