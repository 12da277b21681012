"""Until when each account must leave GitHub alone. One job finds out, and all the others wait."""

import sqlalchemy as sa

from bot.errors import RateLimited
from bot.store.database import Database, metadata

_LONGEST_GUESS = 960

limits_table = sa.Table(
    "rate_limits",
    metadata,
    sa.Column("account", sa.Text, primary_key=True),
    sa.Column("until", sa.Float, nullable=False),
    sa.Column("seconds", sa.Float, nullable=False),
)


def seconds_left(database: Database, account: str, now: float) -> float:
    return max([0, *(row.until - now for row in database.select(limits_table, account=account))])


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
    database.delete(limits_table, limits_table.c.until < before)
