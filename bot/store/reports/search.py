"""Finds failures by any part of their test's name or their error, through a trigram index."""

import re

import sqlalchemy as sa

from bot.store.database import Database
from bot.store.failures import failures_table
from bot.store.reports.failures import Stored, select

SHORTEST = 3  # characters: the index holds no less

_row = failures_table.c
_index = sa.table("failure_text", sa.column("rowid"), sa.column("failure_text"))
_HAS_INDEX = sa.text("SELECT 1 FROM sqlite_master WHERE name = 'failure_text'")


def failures_with(
    database: Database, repo: str, text: str, branch: str | None, limit: int, before: int | None
) -> list[Stored]:
    """The last to be stored first, and only those whose ids are `before` that one."""
    with database.transaction() as connection:
        if database.is_sqlite and connection.scalar(_HAS_INDEX):
            id, phrase = _index.c.rowid, '"{}"'.format(text.replace('"', '""'))
            ids = sa.select(id).join(failures_table, _row.id == id)
            ids = ids.where(_index.c.failure_text.match(phrase))
        else:  # PostgreSQL uses its index by itself
            id, part = _row.id, "%{}%".format(re.sub(r"[%_\\]", r"\\\g<0>", text))
            ids = sa.select(id).where(
                _row.test.ilike(part, escape="\\") | _row.headline.ilike(part, escape="\\")
            )
        # Written so that no other index is tried in its place.
        ids = ids.where(_row.repo.concat("") == repo.lower())
        ids = ids.where(_row.branch.concat("") == branch) if branch else ids
        ids = ids.where(id < before) if before else ids
        found = list(connection.scalars(ids.order_by(id.desc()).limit(limit)))
    return sorted(select(database, _row.id.in_(found)), key=lambda each: -each.id)
