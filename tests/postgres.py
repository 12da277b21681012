"""A PostgreSQL server on loopback, and fresh databases on it."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.processes import free_port

RUNNING = "SHERIFF_TEST_POSTGRES"  # the URL of a server that is up already, less a database's name


def programs():
    """The folder that holds `initdb`, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).parent if found else None


def is_available():
    return RUNNING in os.environ or programs() is not None


class Server:
    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.url = f"postgres://sheriff@127.0.0.1:{self._port}"
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=sheriff", "--encoding=UTF8")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k ''"
        self._run("pg_ctl", "start", "--wait", "--log=data/log", f"--options={options}")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program, *arguments):
        subprocess.run(
            [programs() / program, "--pgdata=data", *arguments],
            cwd=self._folder,
            user=self._user,
            check=True,
            stdout=subprocess.DEVNULL,
        )


@contextmanager
def own_server():
    if programs() is None:
        raise SystemExit("PostgreSQL is not installed. On Debian: apt-get install postgresql")
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        started = Server(folder)
        started.start()
        try:
            yield started
        finally:
            started.stop()


@contextmanager
def server():
    """The URL of a server, less a database's name."""
    if url := os.environ.get(RUNNING):
        yield url
    else:
        with own_server() as started:
            yield started.url


@contextmanager
def database_on(url):
    name = f"sheriff_{uuid.uuid4().hex}"
    with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    try:
        yield f"{url}/{name}"
    finally:
        with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def database():
    """The URL of a fresh one, as an operator would write it: postgres://…"""
    with server() as url, database_on(url) as fresh:
        yield fresh
