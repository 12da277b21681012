"""What a release stored opens whole in this one."""

import zlib

import pytest

from bot.flows.catalogue import JOBS
from bot.operations.attempts import read_job
from bot.queue import Ticket
from bot.store import breakages, experiments, failures, pauses, proposals, syncs
from bot.store.database import Database
from bot.store.tables import TABLES
from bot.store.values import Cache, FlowState
from tests.releases import SAMPLES, restore

MOVED = {"memos": "flow_state"}
RUN_MARKS = ("in_dry_run", "in_either_run")  # the queue's, and no field of a job


@pytest.fixture(params=SAMPLES)
def sample(request):
    return SAMPLES[request.param]


def holds(whole, part):
    """Whether nothing of `part` is lost or changed, though more may have been added."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole == part


def test_every_row_survives_the_migrations(sample, database_url):
    rows = sample["rows"]
    restore(database_url, sample["revision"], rows)
    database = Database(database_url)
    database.migrate()

    for name, row in rows.items():
        (stored,) = database.select(TABLES[name]) or database.select(TABLES[MOVED[name]])
        assert holds(stored._asdict(), row), name

    def read(reader, table, *columns):
        return reader(database, *(rows[table][column] for column in ("repo", *columns)))

    assert read(failures.at_commit, "failures", "sha")
    assert read(breakages.get, "breakages", "id")
    assert read(proposals.get, "proposals", "number")
    assert read(syncs.last, "syncs", "branch")
    assert read(experiments.get, "experiments", "id").state == rows["experiments"]["state"]
    (held,) = read(pauses.held, "held_jobs")
    assert JOBS[held.name].model_validate(held.payload)


def test_every_kind_of_queued_job_is_read_as_it_was_written(sample):
    for name, stored in sample["tickets"].items():
        job = read_job(Ticket(**stored))
        fields = {key: value for key, value in stored["payload"].items() if key not in RUN_MARKS}
        assert holds(job.model_dump(mode="json"), fields), name


def test_state_leaves_the_cache_and_outlives_it(database_url):
    stored = {"route/abc/rel": b"pick-1", "ignored/1/abc": b'"[ci](url)"', "misses/log/1": b"2"}
    memos = [
        {"repo": "acme/lab", "key": key, "value": zlib.compress(value), "stored_at": 1}
        for key, value in stored.items()
    ]
    failure = SAMPLES["0010"]["rows"]["failures"] | {"job": "ci / linux / test (1/2)"}
    restore(database_url, "0010", {"memos": memos, "failures": failure})
    database = Database(database_url)
    database.migrate()
    cache, state = Cache(database, "acme/lab"), FlowState(database, "acme/lab")

    assert cache.get("misses/log/1", int) == 2
    cache.prune(before=2)
    assert [state.get(key, str) for key in stored] == ["pick-1", "[ci](url)", None]
    (row,) = failures.at_commit(database, failure["repo"], failure["sha"])
    assert row.job_name == "linux / test (1/2)"


def test_stored_text_loses_its_secrets(database_url, tmp_path):
    key, rows = "0123456789madeup0123456789madeup", SAMPLES["0010"]["rows"]
    reading = {"key": "log/1", "value": zlib.compress(key.encode())}
    leaky = {
        "memos": rows["memos"] | reading,
        "failures": rows["failures"] | {"headline": f"bad {key}", "excerpt": f"SECRET_KEY={key}"},
        "experiment_runs": rows["experiment_runs"] | {"observation": {"a": [f"--password {key}"]}},
    }
    restore(database_url, "0010", leaky)
    database = Database(database_url)
    database.migrate()

    memos, [failure], [run] = (database.select(TABLES[name]) for name in leaky)
    assert (memos, failure.headline, failure.excerpt) == ([], "bad ***", "SECRET_KEY=***")
    assert run.observation == {"a": ["--password ***"]}
    assert not any(key.encode() in each.read_bytes() for each in tmp_path.glob("*.db"))
