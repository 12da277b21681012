"""Each `Database` stands for a process: they share nothing but the database."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from bot.errors import Wait
from bot.store import locks, workers
from bot.store.database import Database
from tests.processes import wait_for

A_WORKER = """
import sys
from bot.store import database, workers
held = database.Database(sys.argv[1])
workers.check_in(held, workers.LiveWorker("doomed", "host", ("jobs",)), alive_until=100)
print(flush=True)
sys.stdin.read()
"""


def can_take(database, name):
    try:
        with locks.held(database, name, patience=0):
            return True
    except Wait:
        return False


def test_a_lock_has_one_holder_who_may_take_it_again(database, database_url):
    other = Database(database_url)
    with locks.held(database, "branch"), ThreadPoolExecutor(1) as thread:
        assert can_take(database, "branch")
        assert not thread.submit(can_take, database, "branch").result()
        assert not can_take(other, "branch")
        assert can_take(other, "another branch")
    assert can_take(other, "branch")


def test_a_killed_workers_death_is_known_before_its_heartbeat_runs_out(database, database_url):
    def dead(overdue):
        workers.note_deaths(database, overdue)
        return workers.dead(database, now=75)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", A_WORKER, database_url], **pipes) as worker:
        worker.stdout.readline()
        assert dead(overdue=101) == []  # slow, but alive
        os.kill(worker.pid, signal.SIGKILL)
    assert dead(overdue=99) == []  # its connection may only have been cut
    assert wait_for(lambda: dead(overdue=101), "its death", 30) == ["doomed"]


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_locks_that_were_lost_with_their_connection_are_taken_back(database, database_url):
    other = Database(database_url)
    cut = """SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid()"""
    with locks.held(database, "branch"):
        with other.transaction() as connection:
            connection.execute(sa.text(cut))
        assert can_take(other, "branch")
        database.locks.renew()
        assert not can_take(other, "branch")
    assert can_take(other, "branch")
