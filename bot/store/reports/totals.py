"""Figures for the metrics, and for Sheriff's health. None names a repository."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from bot.store import job_runs
from bot.store.database import Database
from bot.store.experiments import ACTIVE, experiments_table
from bot.store.missed import missed_table
from bot.store.pauses import pauses_table
from bot.store.rate_limits import limits_table

_experiment = experiments_table.c


def runner_seconds(database: Database, repos: Collection[str], since: float) -> dict[str, float]:
    """By runner, of the experiments that have started since then."""
    return _by_runner(
        database, repos, sa.func.sum(_experiment.seconds), _experiment.started_at >= since
    )


def unfinished_experiments(database: Database, repos: Collection[str]) -> dict[str, float]:
    """By runner."""
    return _by_runner(database, repos, sa.func.count(), _experiment.state.in_(ACTIVE))


def paused_repositories(database: Database, repos: Collection[str]) -> float:
    return _one(database, sa.select(sa.func.count()).where(pauses_table.c.repo.in_(_lower(repos))))


def rate_limit_ends(database: Database) -> float:
    """When the last of GitHub's limits is lifted, or was."""
    return _one(database, sa.select(sa.func.max(limits_table.c.until)))


def missed_deliveries(database: Database) -> float:
    """Those that GitHub has yet to be asked for."""
    return _one(database, sa.select(sa.func.count(missed_table.c.due)))


def troubled_jobs(database: Database, repos: Collection[str], since: float) -> dict[str, int]:
    """By state: those that have failed or been refused since then."""
    run = job_runs.runs.c
    query = sa.select(run.state, sa.func.count()).group_by(run.state)
    query = query.where(run.state.in_(("failed", "refused")), run.started_at >= since)
    with database.transaction() as connection:
        return dict(connection.execute(query.where(run.repo.in_(_lower(repos)))).all())


def _by_runner(
    database: Database,
    repos: Collection[str],
    total: sa.ColumnElement[Any],
    condition: sa.ColumnElement[bool],
) -> dict[str, float]:
    query = sa.select(_experiment.runner, total).group_by(_experiment.runner)
    with database.transaction() as connection:
        rows = connection.execute(query.where(_experiment.repo.in_(_lower(repos)), condition))
        return {runner: float(figure) for runner, figure in rows}


def _one(database: Database, query: sa.Select[Any]) -> float:
    with database.transaction() as connection:
        return float(connection.scalar(query) or 0)


def _lower(repos: Collection[str]) -> list[str]:
    return [repo.lower() for repo in repos]
