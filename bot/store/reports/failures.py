"""The history of failures, a page at a time."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from bot.ci.verdicts import Outcome
from bot.store.database import Database
from bot.store.failures import FailureRecord, failures_table

DAY = 86_400
NO_CAUSE = "none"  # stands for a failure that no rule fits
_RECENT = 300  # failures, in which to look for branches

_row = failures_table.c
_SELECT = sa.select(_row.id, _row.repo, *(_row[field.name] for field in fields(FailureRecord)))

# A test that passed on a retry is stored with no cause, yet it is not why its job failed.
UNEXPLAINED = _row.cause.is_(None) & (_row.outcome != Outcome.FLAKY.value)


@dataclass(frozen=True)
class Stored:
    id: int
    repo: str  # in lower case
    record: FailureRecord


@dataclass(frozen=True)
class Filter:
    cause: str | None = None
    outcome: Outcome | None = None
    test: str | None = None
    sha: str | None = None
    branch: str | None = None
    pull: int | None = None


@dataclass(frozen=True)
class Occurrence:
    """Where and when a test failed."""

    job_name: str
    labels: str
    device: str | None
    failed_at: float
    outcome: str


def get(database: Database, id: int) -> Stored | None:
    return next(iter(select(database, _row.id == id)), None)


def newest(
    database: Database,
    repo: str,
    only: Filter,
    limit: int,
    before: tuple[float, int] | None = None,
) -> list[Stored]:
    """`before` is the time and id of the previous page's last: a job's failures share a time."""
    ids = sa.select(_row.id).where(_row.repo == repo.lower(), *_conditions(only))
    if before:
        time, id = before
        ids = ids.where(_row.failed_at <= time, (_row.failed_at < time) | (_row.id < id))
    # Left to itself, SQLite would walk the whole history in order of time to find those few.
    time_order = _row.failed_at + 0 if only.sha else _row.failed_at
    ids = ids.order_by(time_order.desc(), _row.id.desc()).limit(limit)
    return select(database, _row.id.in_(ids.correlate(None)))


def occurrences(database: Database, repo: str, only: Filter, limit: int) -> list[Occurrence]:
    """Newest first."""
    query = sa.select(*(_row[field.name] for field in fields(Occurrence)))
    query = query.where(_row.repo == repo.lower(), *_conditions(only))
    with database.transaction() as connection:
        rows = connection.execute(query.order_by(_row.failed_at.desc()).limit(limit))
        return [Occurrence(*row) for row in rows]


def first_of_jobs(
    database: Database, repo: str, shas: Collection[str], names: Collection[str]
) -> dict[tuple[int, str], int]:
    """By run and job's name: the id of the leading failure of its latest attempt."""
    is_retried = _row.fingerprint.is_(None) & (_row.outcome == Outcome.FLAKY.value)
    query = (
        sa.select(_row.run_id, _row.job_name, _row.failed_at, sa.func.min(_row.id))
        .where(_row.repo == repo.lower(), _row.sha.in_(shas), _row.job_name.in_(names), ~is_retried)
        .group_by(_row.run_id, _row.job_name, _row.failed_at)
    )
    with database.transaction() as connection:
        rows = sorted(connection.execute(query), key=lambda row: row[2]) if shas else ()
    return {(run_id, name): id for run_id, name, _, id in rows}


def causes(database: Database, repo: str) -> list[str]:
    """Those that occur, found by hopping along the index from one to the next."""
    least = sa.select(sa.func.min(_row.cause).label("cause")).where(_row.repo == repo.lower())
    hops = least.cte(recursive=True)
    following = least.where(_row.cause > hops.c.cause).scalar_subquery()
    hops = hops.union_all(sa.select(following).where(hops.c.cause.is_not(None)).select_from(hops))
    with database.transaction() as connection:
        return [cause for cause in connection.scalars(sa.select(hops.c.cause)) if cause]


def recent_branches(database: Database, repo: str) -> set[str]:
    ours = sa.select(_row.branch).where(_row.repo == repo.lower())
    latest = ours.order_by(_row.failed_at.desc()).limit(_RECENT).subquery()
    with database.transaction() as connection:
        return set(connection.scalars(sa.select(latest.c.branch).distinct()))


def commits_starting(database: Database, repo: str, prefix: str, limit: int) -> list[str]:
    """`prefix` is hexadecimal. Padding both ends alike makes the range hold in any collation."""
    is_like = _row.sha.between(prefix.ljust(40, "0"), prefix.ljust(40, "f"))
    query = sa.select(_row.sha).where(_row.repo == repo.lower(), is_like).distinct()
    with database.transaction() as connection:
        return list(connection.scalars(query.order_by(_row.sha).limit(limit)))


def select(database: Database, condition: sa.ColumnElement[bool]) -> list[Stored]:
    """Newest first."""
    with database.transaction() as connection:
        rows = connection.execute(_SELECT.where(condition))
        found = [Stored(id, repo, FailureRecord(*rest)) for id, repo, *rest in rows]
    return sorted(found, key=lambda each: (each.record.failed_at, each.id), reverse=True)


def _conditions(only: Filter) -> list[sa.ColumnElement[bool]]:
    """Beside a narrow condition, the broad ones are written so that no index can serve them."""
    narrow = {_row.test: only.test, _row.sha: only.sha, _row.pull: only.pull}
    conditions = [column == value for column, value in narrow.items() if value]

    def broad(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return column.concat("") if any(narrow.values()) else column

    cause = None if only.cause == NO_CAUSE else only.cause
    equal = {_row.outcome: only.outcome, _row.branch: only.branch, _row.cause: cause}
    conditions += [broad(column) == str(value) for column, value in equal.items() if value]
    return [*conditions, UNEXPLAINED] if only.cause == NO_CAUSE else conditions
