"""CI's results at a few commits. There may be hundreds of jobs at each, so none reads them all."""

from collections.abc import Collection
from dataclasses import fields
from typing import Any

import sqlalchemy as sa

from bot.store.ci_results import JobRecord, RunRecord, jobs_table, runs_table
from bot.store.database import Database

_run, _job = runs_table.c, jobs_table.c
_RUNS = sa.select(*(_run[each.name] for each in fields(RunRecord)))
_JOBS = sa.select(*(_job[each.name] for each in fields(JobRecord)))


def runs_at(database: Database, repo: str, shas: Collection[str]) -> list[RunRecord]:
    """On any branch, newest first."""
    query = _RUNS.where(_run.repo == repo.lower(), _run.sha.in_(shas))
    with database.transaction() as connection:
        rows = connection.execute(query.order_by((_run.id + 0).desc())).all()
    return [RunRecord(*row) for row in rows]


def failed_jobs(database: Database, repo: str, shas: Collection[str]) -> list[JobRecord]:
    """Those that have passed since, on a re-run, are among them."""
    return _jobs(database, _at(repo, shas).where(_job.has_failed == sa.true()))


def jobs_named(
    database: Database, repo: str, shas: Collection[str], names: Collection[str]
) -> list[JobRecord]:
    return _jobs(database, _at(repo, shas).where(_job.name.in_(names))) if names else []


def skipped_in(database: Database, repo: str, run: RunRecord) -> list[str]:
    query = _at(repo, [run.sha]).where(_job.run_id == run.id, _job.result == "skipped")
    return [job.name for job in _jobs(database, query)]


def job_names(
    database: Database, repo: str, shas: Collection[str], run_ids: Collection[int]
) -> set[str]:
    query = sa.select(_job.name).where(_job.repo == repo.lower(), _job.sha.in_(shas)).distinct()
    with database.transaction() as connection:
        return set(connection.scalars(query.where(_job.run_id.in_(run_ids))))


def all_jobs(
    database: Database, repo: str, shas: Collection[str], most: int
) -> list[JobRecord] | None:
    """None if there are more than `most`."""
    beyond = sa.select(_job.run_id).where(_job.repo == repo.lower(), _job.sha.in_(shas))
    with database.transaction() as connection:
        is_too_many = connection.scalar(beyond.offset(most).limit(1)) is not None
    return None if is_too_many else _jobs(database, _at(repo, shas))


def _at(repo: str, shas: Collection[str]) -> sa.Select[*tuple[Any, ...]]:
    return _JOBS.where(_job.repo == repo.lower(), _job.sha.in_(shas))


def _jobs(database: Database, query: sa.Select[*tuple[Any, ...]]) -> list[JobRecord]:
    with database.transaction() as connection:
        return [JobRecord(*row) for row in connection.execute(query).all()]
