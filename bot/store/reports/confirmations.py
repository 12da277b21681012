"""Experiments, and which failures they tested."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from bot.confirm.naming import same_test
from bot.confirm.probe.model import Request
from bot.store.database import Database
from bot.store.experiments import Experiment, commits_table, experiments_table
from bot.store.failures import FailureRecord

_row, _link = experiments_table.c, commits_table.c


def newest(
    database: Database, repo: str, limit: int, before: float | None = None, others: bool = False
) -> list[Experiment]:
    """Confirmations, or else the experiments of all other kinds."""
    older = sa.true() if before is None else _row.created_at < before
    kind = _row.kind != "confirm" if others else _row.kind == "confirm"
    query = _of(repo).where(older, kind).order_by(_row.created_at.desc())
    return _select(database, query.limit(limit))


def with_ids(database: Database, repo: str, ids: Collection[str]) -> dict[str, Experiment]:
    found = _select(database, _of(repo).where(_row.id.in_(ids))) if ids else ()
    return {each.id: each for each in sorted(found, key=lambda each: -each.created_at)}


def at_commits(database: Database, repo: str, shas: Collection[str]) -> dict[str, list[Experiment]]:
    """Of any kind, newest first."""
    query = sa.select(_link.experiment).where(_link.repo == repo.lower(), _link.sha.in_(shas))
    with database.transaction() as connection:
        ids = set(connection.scalars(query)) if shas else ()
    found = defaultdict(list)
    for experiment in with_ids(database, repo, ids).values():
        for sha in experiment.commits.intersection(shas):
            found[sha].append(experiment)
    return dict(found)


def of_failure(database: Database, repo: str, failure: FailureRecord) -> list[Experiment]:
    """Newest first."""
    at_commit = at_commits(database, repo, [failure.sha]).get(failure.sha, ())
    return [each for each in at_commit if tested(each, failure)]


def request_of(experiment: Experiment) -> Request:
    return Request.from_json(experiment.task["request"])


def tested(experiment: Experiment, failure: FailureRecord) -> bool:
    """Whether it ran the failure's test, at the failure's commit or in a search that spans it."""
    if experiment.kind != "confirm" or not failure.test or failure.sha not in experiment.commits:
        return False
    tests = (*experiment.task["request"]["tests"], *(experiment.result or {}).get("tests", ()))
    return any(same_test(failure.test, test) for test in tests)


def _of(repo: str) -> sa.Select[tuple[object, ...]]:
    return experiments_table.select().where(_row.repo == repo.lower())


def _select(database: Database, query: sa.Select[tuple[object, ...]]) -> list[Experiment]:
    with database.transaction() as connection:
        return [Experiment(**row) for row in connection.execute(query).mappings()]
