"""Each account's budget, and until when it must leave GitHub alone. One job tells all the rest."""

from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from bot.budget import Budget
from bot.errors import RateLimited
from bot.store.database import Database, metadata

_LONGEST_GUESS = 960

limits_table = sa.Table(
    "rate_limits",
    metadata,
    sa.Column("account", sa.Text, primary_key=True),
    sa.Column("until", sa.Float, nullable=False),
    sa.Column("seconds", sa.Float, nullable=False),
    sa.Column("remaining", sa.Integer),
    sa.Column("allowance", sa.Integer),
    sa.Column("resets_at", sa.Float),
)


def standing(database: Database, account: str) -> tuple[float, Budget | None]:
    """When its last rate limit ends, and its budget as last seen."""
    rows = database.select(limits_table, account=account)
    return (rows[0].until, _budget(rows[0])) if rows else (0, None)


def budgets(database: Database) -> list[Budget]:
    return list(filter(None, map(_budget, database.select(limits_table))))


def note_budget(database: Database, account: str, budget: Budget) -> None:
    """Jobs end in any order, but within an hour the budget only falls."""
    row, seen = limits_table.c, asdict(budget)
    is_same_hour = (row.resets_at == budget.resets_at) & (row.remaining > budget.remaining)
    is_news = row.resets_at.is_(None) | (row.resets_at < budget.resets_at) | is_same_hour
    first = database.insert(limits_table).values(account=account, until=0, seconds=0, **seen)
    with database.transaction() as connection:
        connection.execute(
            first.on_conflict_do_update(index_elements=["account"], set_=seen, where=is_news)
        )


def note(database: Database, account: str, limit: RateLimited, now: float) -> float:
    """Returns the seconds to wait. A guess that proves too short is doubled, as GitHub asks."""
    seconds = limit.seconds
    for last in database.select(limits_table, account=account):
        if not limit.stated and last.until <= now < last.until + seconds:
            seconds = max(seconds, min(2 * last.seconds, _LONGEST_GUESS))
    wait = {"until": now + seconds, "seconds": seconds}
    first = database.insert(limits_table).values(account=account, **wait)
    with database.transaction() as connection:
        connection.execute(
            first.on_conflict_do_update(
                index_elements=["account"], set_=wait, where=limits_table.c.until < now + seconds
            )
        )
    return seconds


def prune(database: Database, before: float) -> None:
    row = limits_table.c
    database.delete(limits_table, row.until < before, sa.func.coalesce(row.resets_at, 0) < before)


def _budget(row: sa.Row[Any]) -> Budget | None:
    return Budget(row.remaining, row.allowance, row.resets_at) if row.resets_at else None
