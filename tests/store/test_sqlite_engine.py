import sqlite3
from types import SimpleNamespace

import pytest

from bot.store import sqlite_engine


@pytest.fixture
def other(tmp_path):
    """Another process's connection."""
    connection = sqlite3.connect(tmp_path / "db", timeout=0, isolation_level=None)
    connection.executescript("""
        PRAGMA journal_mode = WAL;
        CREATE TABLE jobs (id PRIMARY KEY);
        CREATE TABLE steps (job REFERENCES jobs ON DELETE CASCADE);
        INSERT INTO jobs VALUES (1);
        INSERT INTO steps VALUES (1);
    """)
    yield connection
    connection.close()


@pytest.fixture
def engine(tmp_path, other):
    engine = sqlite_engine.sqlite_engine(f"sqlite:///{tmp_path}/db")
    yield engine
    engine.dispose()


def test_a_write_takes_the_first_gap_in_anothers_lock(engine, other, monkeypatch):
    pauses = []

    def pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 3:
            other.execute("COMMIT")

    monkeypatch.setattr(sqlite_engine, "time", SimpleNamespace(sleep=pause))
    other.execute("BEGIN IMMEDIATE")

    with engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO jobs VALUES (2)")
        patience = connection.exec_driver_sql("PRAGMA busy_timeout").scalar()

    assert (len(pauses), patience) == (3, 30_000)
    assert other.execute("SELECT id FROM jobs").fetchall() == [(1,), (2,)]


def test_a_read_keeps_no_writer_waiting(engine, other):
    with engine.begin() as connection:
        connection.exec_driver_sql("SELECT id FROM jobs")
        assert other.execute("INSERT INTO jobs VALUES (2)").rowcount == 1


def test_a_write_is_undone_with_its_transaction(engine, other):
    with engine.connect() as connection:
        connection.exec_driver_sql("INSERT INTO jobs VALUES (2)")
        connection.rollback()

    assert other.execute("SELECT id FROM jobs").fetchall() == [(1,)]


def test_a_jobs_steps_are_deleted_with_it(engine, other):
    with engine.begin() as connection:
        connection.exec_driver_sql("DELETE FROM jobs")

    assert other.execute("SELECT job FROM steps").fetchall() == []
