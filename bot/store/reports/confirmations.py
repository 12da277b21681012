"""Confirmations, and which failures they tested."""

import sqlalchemy as sa

from bot.confirm.naming import same_test
from bot.confirm.probe.model import Request
from bot.store.database import Database
from bot.store.experiments import Experiment, experiments_table
from bot.store.failures import FailureRecord

_row = experiments_table.c


def newest(
    database: Database, repo: str, limit: int, before: float | None = None
) -> list[Experiment]:
    older = sa.true() if before is None else _row.created_at < before
    return _select(database, _of(repo).where(older).limit(limit))


def of_failure(database: Database, repo: str, failure: FailureRecord) -> list[Experiment]:
    """Newest first."""
    # Searched as text: PostgreSQL's JSON operators refuse a whole value for one NUL in it.
    mentions = sa.cast(_row.task, sa.Text).contains(failure.sha, autoescape=True)
    return [each for each in _select(database, _of(repo).where(mentions)) if tested(each, failure)]


def request_of(experiment: Experiment) -> Request:
    return Request.from_json(experiment.task["request"])


def tested(experiment: Experiment, failure: FailureRecord) -> bool:
    """Whether it ran the failure's test, at the failure's commit or in a search that spans it."""
    request = request_of(experiment)
    if failure.sha != request.head and not (request.bisect and failure.sha in request.commits):
        return False
    result = experiment.confirmation
    tests = (*request.tests, *(result.tests if result else ()))
    return any(same_test(failure.test, test) for test in tests) if failure.test else False


def _of(repo: str) -> sa.Select[tuple[object, ...]]:
    ours = experiments_table.select().where(_row.repo == repo.lower(), _row.kind == "confirm")
    return ours.order_by(_row.created_at.desc())


def _select(database: Database, query: sa.Select[tuple[object, ...]]) -> list[Experiment]:
    with database.transaction() as connection:
        return [Experiment(**row) for row in connection.execute(query).mappings()]
