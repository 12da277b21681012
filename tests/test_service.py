"""What an operator is told about a mistake in setting Sheriff up."""

import socket
import sqlite3
from contextlib import closing

import pytest

from bot.config.environment import Environment
from bot.errors import BadInput
from bot.service import Service
from handlers.cli.serve import _listen


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda **variables: Service.open(Environment.read(variables))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"SHERIFF_DATA": "notes/data"}, "Not a directory. Set SHERIFF_DATA to a writable folder"),
        ({"DATABASE_URL": "sqlite:///notes"}, "notes can't be used: file is not a database"),
        ({"DATABASE_URL": "postgres://me:hunter22/x"}, "^DATABASE_URL can't be read"),
        ({"GITHUB_APP_ID": "7", "GITHUB_PRIVATE_KEY_FILE": "notes"}, "Give the whole .pem file"),
    ],
)
def test_a_wrong_setting_is_named(start, tmp_path, variables, message):
    (tmp_path / "notes").write_text("Neither a folder, a database nor a key.")
    with pytest.raises(BadInput, match=message):
        start(**variables)


def test_the_data_folder_may_have_any_name(start, tmp_path):
    start(SHERIFF_DATA="why? 100%20 é").queue.check()
    assert [path.name for path in tmp_path.iterdir()] == ["why? 100%20 é"]
    assert (tmp_path / "why? 100%20 é" / "sheriff.db").exists()


def test_a_newer_releases_database_is_refused(start, tmp_path):
    with closing(sqlite3.connect(tmp_path / "new.db")) as database:
        database.executescript("CREATE TABLE alembic_version AS SELECT 'future' AS version_num")
    with pytest.raises(BadInput, match="The database is a newer Sheriff's"):
        start(DATABASE_URL="sqlite:///new.db")


def test_a_port_in_use_is_named():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(BadInput, match=r"Address already in use\. Choose another --port"),
    ):
        _listen(*taken.getsockname())
