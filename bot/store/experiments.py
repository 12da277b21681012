"""Work that a runner does for Sheriff: what was asked, how far it is, and what came of it."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.confirm.judge import Confirmation
from bot.confirm.probe.model import Observation
from bot.store.database import Database, metadata

State = Literal["queued", "building", "running", "finished", "cancelled", "failed", "over-cap"]

ACTIVE = ("queued", "building", "running")
_KEPT_OUTPUT = 4000  # characters of each result
_CONFIRMATION = TypeAdapter(Confirmation)

experiments_table = sa.Table(
    "experiments",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("task", sa.JSON, nullable=False),
    sa.Column("runner", sa.Text, nullable=False),
    sa.Column("backend", sa.Text, nullable=False),
    sa.Column("notify", sa.JSON, nullable=False),
    sa.Column("pull", sa.Integer),
    sa.Column("pull_head", sa.Text),
    sa.Column("created_at", sa.Float, nullable=False),
    sa.Column("deadline", sa.Float, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("reason", sa.JSON),  # it may quote a NUL, which PostgreSQL's text refuses
    sa.Column("claimed_by", sa.Text),
    sa.Column("started_at", sa.Float),
    sa.Column("seconds", sa.Float, nullable=False),
    sa.Column("dispatched_at", sa.Float),
    sa.Column("in_doubt", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("run_id", sa.BigInteger),
    sa.Column("run_url", sa.Text),
    sa.Column("result", sa.JSON),
    sa.Index("experiments_by_state", "repo", "state"),
    sa.Index("experiments_by_age", "repo", "kind", "created_at"),
    sa.Index("experiments_by_start", "repo", "started_at"),
    sa.Index("experiments_by_time", "repo", "created_at", "kind"),
)
# The commits that an experiment speaks of: its head, and all that a bisection spans.
commits_table = sa.Table(
    "experiment_commits",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("sha", sa.Text, primary_key=True),
    sa.Column("experiment", sa.Text, primary_key=True),
    sa.Index("experiment_commits_by_experiment", "repo", "experiment"),
)
_runs = sa.Table(
    "experiment_runs",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("experiment", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("observation", sa.JSON, nullable=False),
)
_column = experiments_table.c


@dataclass(frozen=True)
class Experiment:
    repo: str  # in lower case
    id: str
    kind: str  # of task
    task: dict[str, Any]
    runner: str
    backend: str
    notify: dict[str, Any]  # the name and payload of the job that hears of each change
    pull: int | None  # the open pull request whose next push outdates this
    pull_head: str | None
    created_at: float
    deadline: float  # to begin by, and once begun, to end by
    state: State = "queued"
    revision: int = 0  # counts the changes that are worth telling
    reason: str | None = None  # why it ended with no result: the cause, and the remedy
    claimed_by: str | None = None  # the job that took it from the line
    started_at: float | None = None
    seconds: float = 0  # on the runner
    dispatched_at: float | None = None
    run_id: int | None = None  # in GitHub Actions
    run_url: str | None = None
    result: Any = None  # JSON, in the task's own shape
    in_doubt: bool = False  # GitHub has not said that it took the dispatch

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def due(self) -> datetime:
        return datetime.fromtimestamp(self.deadline, UTC)

    @property
    def commits(self) -> set[str]:
        request = self.task.get("request") or self.task.get("plan") or {}
        spanned = request.get("commits", ()) if request.get("bisect") else ()
        return set(filter(None, (request.get("head"), *spanned)))

    @property
    def confirmation(self) -> Confirmation | None:
        """The result of a finished confirmation."""
        if self.kind != "confirm" or self.result is None:
            return None
        return _CONFIRMATION.validate_python(self.result)


def add(database: Database, experiment: Experiment) -> Experiment:
    """Returns what is stored under its id, which may have been taken already."""
    insert = database.insert(experiments_table).values(asdict(experiment))
    link = database.insert(commits_table).values(repo=experiment.repo, experiment=experiment.id)
    with database.transaction() as connection:
        is_new = connection.scalar(insert.on_conflict_do_nothing().returning(_column.id))
        if is_new is not None and experiment.commits:
            shas = [{"sha": sha} for sha in experiment.commits]
            connection.execute(link.on_conflict_do_nothing(), shas)
    return _select(database, _this(experiment))[0]


def get(database: Database, repo: str, id: str) -> Experiment | None:
    return next(iter(_select(database, _column.repo == repo.lower(), _column.id == id)), None)


def active(database: Database, repo: str, runner: str | None = None) -> list[Experiment]:
    """In the order of their turns: trunk's before pull requests', and then the oldest."""
    found = _select(database, _on(repo, runner), _column.state.in_(ACTIVE))
    return sorted(found, key=lambda each: (each.pull is not None, each.created_at))


def of_pull(database: Database, repo: str, number: int) -> list[Experiment]:
    return _select(database, _on(repo, None), _column.pull == number)


def change(database: Database, experiment: Experiment, **values: Any) -> Experiment:
    """Returns the experiment as it is now. One that has ended stays as it was."""
    if values.keys() & {"state", "deadline", "run_url"}:
        values["revision"] = _column.revision + 1
    _update(database, experiment, values, _column.state.in_(ACTIVE))
    return _select(database, _this(experiment))[0]


def claim(database: Database, experiment: Experiment, job: str) -> bool:
    """Whether this job got it. Of several that try, one does."""
    free = _column.claimed_by.is_(None), _column.state.in_(ACTIVE)
    return _update(database, experiment, {"claimed_by": job}, *free)


def note_dispatch(database: Database, experiment: Experiment, now: float) -> bool:
    """Whether the caller may dispatch it. Of several that try, one may."""
    unsent = _column.dispatched_at.is_(None), _column.state.in_(ACTIVE)
    return _update(database, experiment, {"dispatched_at": now, "in_doubt": True}, *unsent)


def seconds_since(database: Database, repo: str, moment: float, runner: str | None = None) -> float:
    """The runner time of the experiments that have started since then."""
    conditions = _on(repo, runner), _column.started_at >= moment
    with database.transaction() as connection:
        return connection.scalar(sa.select(sa.func.sum(_column.seconds)).where(*conditions)) or 0


def keep_runs(
    database: Database, experiment: Experiment, runs: Sequence[Observation], first: int = 0
) -> None:
    """Make `runs` the experiment's runs. Those before `first` are stored already."""
    rows = [
        {"position": position, "observation": asdict(_trimmed(run))}
        for position, run in enumerate(runs[first:], first)
    ]
    with database.transaction() as connection:
        connection.execute(_runs.delete().where(_runs_of(experiment), _runs.c.position >= first))
        if rows:
            insert = database.insert(_runs).values(repo=experiment.repo, experiment=experiment.id)
            connection.execute(insert.on_conflict_do_nothing(), rows)


def runs(database: Database, experiment: Experiment) -> list[Observation]:
    query = sa.select(_runs.c.observation).where(_runs_of(experiment)).order_by(_runs.c.position)
    with database.transaction() as connection:
        return [Observation.from_json(stored) for stored in connection.scalars(query)]


def prune(database: Database, repo: str, before: float, keep: Collection[str]) -> None:
    ended = _column.state.not_in(ACTIVE), _column.created_at < before
    old = _on(repo, None), _column.id.not_in(keep), *ended
    for table in (_runs, commits_table):
        theirs = table.c.experiment.in_(sa.select(_column.id).where(*old))
        database.delete(table, table.c.repo == repo.lower(), theirs)
    database.delete(experiments_table, *old)


def _trimmed(run: Observation) -> Observation:
    results = (replace(result, output=result.output[-_KEPT_OUTPUT:]) for result in run.results)
    return replace(run, results=tuple(results))


def _on(repo: str, runner: str | None) -> sa.ColumnElement[bool]:
    return (_column.repo == repo.lower()) & (_column.runner == runner if runner else sa.true())


def _this(experiment: Experiment) -> sa.ColumnElement[bool]:
    return (_column.repo == experiment.repo) & (_column.id == experiment.id)


def _runs_of(experiment: Experiment) -> sa.ColumnElement[bool]:
    return (_runs.c.repo == experiment.repo) & (_runs.c.experiment == experiment.id)


def _select(database: Database, *conditions: sa.ColumnElement[bool]) -> list[Experiment]:
    with database.transaction() as connection:
        rows = connection.execute(experiments_table.select().where(*conditions))
        return [Experiment(**row) for row in rows.mappings()]


def _update(
    database: Database,
    experiment: Experiment,
    values: dict[str, Any],
    *conditions: sa.ColumnElement[bool],
) -> bool:
    update = experiments_table.update().where(_this(experiment), *conditions).values(values)
    with database.transaction() as connection:
        return connection.execute(update).rowcount == 1
