"""Keeps a sample of what this release stores, for every later release to open.

    pytest -p tests.releases.sample tests/flows

writes REVISION.json here: a row of each table, and a ticket of each kind of job, that it saw.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest

from bot.flows.catalogue import JOBS
from bot.store.tables import TABLES

_TICKETS = "SELECT inputs FROM workflow_input WHERE inputs LIKE '%positionalArgs%'"
_sample = {"rows": {}, "tickets": {}}


@pytest.fixture(autouse=True)
def _sampling(sheriff, monkeypatch, _saving):
    """After each exchange, since some rows are gone by the end of a test."""
    settle = sheriff.settle
    monkeypatch.setattr(sheriff, "settle", lambda: settle() or _look_at(sheriff.service))


@pytest.fixture(scope="session")
def _saving(tmp_path_factory):
    yield
    text = json.dumps(_sample, indent=1, sort_keys=True, default=lambda data: {"hex": data.hex()})
    text = text.replace(str(tmp_path_factory.getbasetemp()), "/scratch")
    Path(__file__).with_name(f"{_sample['revision']}.json").write_text(f"{text}\n")


def _look_at(service):
    with closing(sqlite3.connect(service.environment.data / "sheriff.db")) as stored:
        (_sample["revision"],) = stored.execute("SELECT * FROM alembic_version").fetchone()
        queued = [
            json.loads(inputs)["positionalArgs"][-1] for (inputs,) in stored.execute(_TICKETS)
        ]
    for ticket in (*queued, *(asdict(each.ticket) for each in service.schedules())):
        if ticket["name"] in JOBS and JOBS[ticket["name"]].__module__.startswith("bot."):
            _sample["tickets"].setdefault(ticket["name"], ticket)
    for name, table in TABLES.items():
        for row in service.database.select(table):
            _keep_the_fuller(name, row._asdict())


def _keep_the_fuller(table, row):
    kept = _sample["rows"].get(table, {})
    _sample["rows"][table] = max(kept, row, key=lambda each: sum(map(bool, each.values())))
