"""Failed jobs by day and cause, and flakes by test.

An hourly job caches the totals of all but the last two days, which are counted afresh.
"""

from dataclasses import dataclass
from heapq import nsmallest

import sqlalchemy as sa

from bot.ci.verdicts import Outcome
from bot.store.database import Database
from bot.store.failures import failures_table
from bot.store.reports.failures import DAY, NO_CAUSE, UNEXPLAINED, causes
from bot.store.values import Cache

PERIODS = (7, 30, 90)  # days

_row = failures_table.c


@dataclass(frozen=True)
class FlakyTest:
    test: str
    flakes: int
    last_at: float


@dataclass(frozen=True)
class Totals:
    jobs: dict[str, dict[int, int]]  # by cause, and by the day since 1970 in UTC
    flakes: dict[str, tuple[int, float]]  # by test: how many, and when the last was

    def flakiest(self, limit: int) -> list[FlakyTest]:
        ranked = nsmallest(limit, self.flakes.items(), key=lambda each: (-each[1][0], each[0]))
        return [FlakyTest(test, *figures) for test, figures in ranked]


def days_of(period: int, now: float) -> range:
    today = int(now) // DAY
    return range(today + 1 - period, today + 1)


def totals(database: Database, repo: str, period: int, now: float) -> Totals:
    days = days_of(period, now)
    past = Cache(database, repo).get(_key(days), Totals)
    if past is None:
        return _count(database, repo, days)
    fresh = _count(database, repo, days[-2:])
    for cause, jobs in fresh.jobs.items():
        past.jobs.setdefault(cause, {}).update(jobs)
    for test, (flakes, last_at) in fresh.flakes.items():
        past.flakes[test] = past.flakes.get(test, (0, 0))[0] + flakes, last_at
    return past


def past_days(database: Database, repo: str, period: int, now: float) -> tuple[str, Totals]:
    """What to cache, and under which key."""
    days = days_of(period, now)
    return _key(days), _count(database, repo, days[:-2])


def _key(days: range) -> str:
    return f"totals/{days.start}/{len(days)}"


def _count(database: Database, repo: str, days: range) -> Totals:
    """Jobs are counted, not tests, or one broken import would dwarf a month."""
    within = _row.failed_at >= days.start * DAY, _row.failed_at < days.stop * DAY
    ours = _row.repo == repo.lower(), *within
    day = (sa.cast(_row.failed_at, sa.BigInteger) // DAY).label("day")
    daily = sa.select(_row.cause, day, sa.func.count(_row.execution.distinct()))
    daily = daily.where(*ours).group_by(_row.cause, day)
    named = _row.cause.in_(causes(database, repo))  # so that only these days' part of it is read
    flaky = (
        sa.select(_row.test, sa.func.count(), sa.func.max(_row.failed_at))
        .where(*ours, _row.outcome == Outcome.FLAKY.value)
        .group_by(_row.test.concat(""), _row.test)  # or SQLite walks the index by test
    )
    jobs: dict[str, dict[int, int]] = {}
    with database.transaction() as connection:
        for kind in (named, UNEXPLAINED):
            for cause, on, count in connection.execute(daily.where(kind)):
                jobs.setdefault(cause or NO_CAUSE, {})[on] = count
        return Totals(jobs, {test: (n, at) for test, n, at in connection.execute(flaky) if test})
