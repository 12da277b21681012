"""How each job went, for the dashboard; and running totals, for the metrics."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from bot.store.database import Database, metadata

State = Literal[
    "running",
    "done",
    "retrying",  # after a failure that may pass
    "waiting",  # for a rate limit to end, or for its turn
    "refused",  # for a reason that whoever asked can put right
    "failed",  # GitHub stayed unwell, or Sheriff is at fault
    "held",  # by `!pause`
    "dropped",  # its repository is no longer listed
]
BUCKETS = (0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200, math.inf)  # seconds

runs = sa.Table(
    "job_runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("repo", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("number", sa.Integer),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("started_at", sa.Float, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("seconds", sa.Float),
    sa.Column("command", sa.Text),
    sa.Column("subject", sa.JSON(none_as_null=True)),
    sa.Column("effects", sa.JSON(none_as_null=True)),
    sa.Column("idle", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("job_runs_by_work", "idle", "started_at"),
    sa.Index("job_runs_by_thread", "number", "repo", "started_at"),
    sa.Index("job_runs_by_time", "started_at"),
    sa.Index("job_runs_by_state", "state", "started_at"),
)
_tallies = sa.Table(
    "job_tallies",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("state", sa.Text, primary_key=True),
    sa.Column("bucket", sa.Text, primary_key=True),
    sa.Column("attempts", sa.BigInteger, nullable=False),
    sa.Column("seconds", sa.Float, nullable=False),
)
# Every job runs these, and to build one takes longer than to run it.
_REWRITE = runs.update().where(runs.c.id == sa.bindparam("job"))
_COUNT = sa.text("""
    INSERT INTO job_tallies (name, state, bucket, attempts, seconds)
    VALUES (:name, :state, :bucket, 1, :seconds)
    ON CONFLICT (name, state, bucket) DO UPDATE
    SET attempts = job_tallies.attempts + 1, seconds = job_tallies.seconds + excluded.seconds
""")


@dataclass(frozen=True)
class JobRun:
    """A job's latest attempt."""

    id: str  # the same at every attempt; it starts with the delivery's id
    repo: str  # in lower case
    name: str
    number: int | None  # of the issue or pull request that it is about
    attempt: int
    started_at: float
    state: State = "running"
    reason: str = ""
    seconds: float | None = None  # None while it runs
    command: str | None = None  # the line that it answers
    subject: dict[str, Any] | None = None  # what else it is about: `sha`, `branch`, `run_id`...
    effects: list[dict[str, str]] | None = None  # each `Effect`; None if they were not recorded
    idle: bool = False  # it only looked, or handed work on


@dataclass(frozen=True)
class JobCounts:
    name: str
    state: State
    bucket: float  # the least of BUCKETS that these attempts took no longer than
    attempts: int
    seconds: float


def begin(database: Database, run: JobRun) -> None:
    database.put(runs, **vars(run))


def add(database: Database, ended: Sequence[JobRun]) -> None:
    """They were no attempts by a worker, so the tallies leave them out."""
    database.put_all(runs, list(map(vars, ended)))


def end(database: Database, run: JobRun) -> None:
    seconds = run.seconds or 0
    bucket = next(str(bound) for bound in BUCKETS if seconds <= bound)
    tally = {"name": run.name, "state": run.state, "bucket": bucket, "seconds": seconds}
    with database.transaction() as connection:
        connection.execute(_REWRITE, {"job": run.id, **vars(run)})
        connection.execute(_COUNT, tally)


def note_effects(database: Database, id: str, effects: list[dict[str, str]]) -> None:
    """Of telling someone that the job has failed."""
    with database.transaction() as connection:
        connection.execute(runs.update().filter_by(id=id).values(effects=effects))


def state_of(database: Database, id: str) -> State | None:
    return next((row.state for row in database.select(runs, id=id)), None)


def recent(
    database: Database,
    repos: Collection[str],
    states: Collection[State] = (),
    before: float | None = None,
    limit: int = 50,
    routine: Collection[str] = (),
    number: int | None = None,
) -> list[JobRun]:
    """Newest first. With no `states`, in any.

    Given `routine` names, it leaves out the idle jobs, and those that are routine and left no mark.
    """
    query = runs.select().where(runs.c.repo.in_([repo.lower() for repo in repos]))
    if states:
        query = query.where(runs.c.state.in_(states))
    if routine:
        is_notable = runs.c.name.not_in(list(routine)) | (runs.c.state != "done")
        query = query.where(runs.c.idle == sa.false(), is_notable | runs.c.effects.is_not(None))
    if number is not None:
        query = query.where(runs.c.number == number)
    if before is not None:
        query = query.where(runs.c.started_at < before)
    with database.transaction() as connection:
        rows = connection.execute(query.order_by(runs.c.started_at.desc()).limit(limit))
        return [JobRun(**row) for row in rows.mappings()]


def tallies(database: Database) -> list[JobCounts]:
    """Of every attempt ever made: pruning leaves these alone."""
    rows = database.select(_tallies)
    return [JobCounts(r.name, r.state, float(r.bucket), r.attempts, r.seconds) for r in rows]


def prune(database: Database, before: float) -> None:
    database.delete(runs, runs.c.started_at < before)
