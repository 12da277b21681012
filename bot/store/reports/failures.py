"""The history of failures, by the page, by the day and by the test."""

from dataclasses import dataclass, fields

import sqlalchemy as sa

from bot.ci.verdicts import Outcome
from bot.store.database import Database
from bot.store.failures import FailureRecord, failures_table

DAY = 86_400
NO_CAUSE = "none"  # stands for a failure that no rule fits

_row = failures_table.c

# A test that passed on a retry is stored with no cause, yet it is not why its job failed.
_UNEXPLAINED = _row.cause.is_(None) & (_row.outcome != Outcome.FLAKY.value)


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


@dataclass(frozen=True)
class DailyCount:
    day: int  # since 1970, in UTC
    cause: str
    jobs: int


@dataclass(frozen=True)
class FlakyTest:
    test: str
    flakes: int
    last_at: float


def get(database: Database, id: int) -> Stored | None:
    return next(iter(_select(database, _row.id == id)), None)


def newest(
    database: Database,
    repo: str,
    only: Filter,
    limit: int,
    before: tuple[float, int] | None = None,
) -> list[Stored]:
    """`before` is the time and id of the previous page's last: a job's failures share a time."""
    equal = {_row.outcome: only.outcome, _row.test: only.test, _row.sha: only.sha}
    conditions = [column == str(value) for column, value in equal.items() if value]
    if only.cause:
        conditions.append(_UNEXPLAINED if only.cause == NO_CAUSE else _row.cause == only.cause)
    if only.test and not only.outcome:  # lets the index by outcome find it
        conditions.append(_row.outcome.in_([outcome.value for outcome in Outcome]))
    if before:
        time, id = before
        conditions += [_row.failed_at <= time, (_row.failed_at < time) | (_row.id < id)]
    ids = sa.select(_row.id).where(_row.repo == repo.lower(), *conditions)
    # Left to itself, SQLite would walk the whole history in order of time to find those few.
    time_order = _row.failed_at + 0 if only.sha or only.test else _row.failed_at
    ids = ids.order_by(time_order.desc(), _row.id.desc()).limit(limit)
    return _select(database, _row.id.in_(ids.correlate(None)))


def causes(database: Database, repo: str) -> list[str]:
    """Those that occur, found by hopping along the index from one to the next."""
    least = sa.select(sa.func.min(_row.cause).label("cause")).where(_row.repo == repo.lower())
    hops = least.cte(recursive=True)
    following = least.where(_row.cause > hops.c.cause).scalar_subquery()
    hops = hops.union_all(sa.select(following).where(hops.c.cause.is_not(None)).select_from(hops))
    with database.transaction() as connection:
        return [cause for cause in connection.scalars(sa.select(hops.c.cause)) if cause]


def jobs_by_day(database: Database, repo: str, since: float) -> list[DailyCount]:
    """Jobs are counted, not tests, or one broken import would dwarf a month."""
    day = (sa.cast(_row.failed_at, sa.BigInteger) // DAY).label("day")
    query = sa.select(day, _row.cause, sa.func.count(_row.execution.distinct()))
    query = query.where(_row.repo == repo.lower(), _row.failed_at >= since)
    query = query.group_by(_row.cause, day)
    named = _row.cause.in_(causes(database, repo))  # so that only these days' part of it is read
    with database.transaction() as connection:
        return [
            DailyCount(day, cause or NO_CAUSE, jobs)
            for kind in (named, _UNEXPLAINED)
            for day, cause, jobs in connection.execute(query.where(kind))
        ]


def flakiest(database: Database, repo: str, since: float, limit: int) -> list[FlakyTest]:
    flakes = sa.func.count()
    query = (
        sa.select(_row.test, flakes, sa.func.max(_row.failed_at))
        .where(_row.repo == repo.lower(), _row.outcome == Outcome.FLAKY.value)
        .where(_row.failed_at >= since, _row.test.is_not(None))
        .group_by(_row.test)
        .order_by(flakes.desc(), _row.test)
    )
    with database.transaction() as connection:
        return [FlakyTest(*row) for row in connection.execute(query.limit(limit))]


def _select(database: Database, condition: sa.ColumnElement[bool]) -> list[Stored]:
    columns = (_row[field.name] for field in fields(FailureRecord))
    query = sa.select(_row.id, _row.repo, *columns).where(condition)
    with database.transaction() as connection:
        rows = connection.execute(query.order_by(_row.failed_at.desc(), _row.id.desc()))
        return [Stored(id, repo, FailureRecord(*rest)) for id, repo, *rest in rows]
