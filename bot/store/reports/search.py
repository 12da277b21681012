"""Finds failures by any part of their test's name or their error, through a trigram index."""

import re

import sqlalchemy as sa

from bot.store.database import Database
from bot.store.failures import failures_table
from bot.store.reports.failures import Stored, select

SHORTEST = 3  # characters: the index holds no less
_FEW = 1000  # failures

_row = failures_table.c
_index = sa.table("failure_text", sa.column("rowid"), sa.column("failure_text"))
_HAS_INDEX = sa.text("SELECT 1 FROM sqlite_master WHERE name = 'failure_text'")


def failures_with(
    database: Database, repo: str, text: str, branch: str | None, limit: int, before: int | None
) -> list[Stored]:
    """The last to be stored first, and only those whose ids are `before` that one."""
    part = "%{}%".format(re.sub(r"[%_\\]", r"\\\g<0>", text))
    has_it = _row.test.ilike(part, escape="\\") | _row.headline.ilike(part, escape="\\")
    scope = {_row.repo: repo.lower()} | ({_row.branch: branch} if branch else {})
    id: sa.ColumnElement[int] = _row.id
    ids = sa.select(id).where(*(column == value for column, value in scope.items()))
    with database.transaction() as connection:
        # PostgreSQL chooses for itself. A small branch or repository is quicker read than sifted.
        if (
            database.is_sqlite
            and connection.scalar(_HAS_INDEX)
            and connection.scalar(ids.offset(_FEW).limit(1))
        ):
            id = _index.c.rowid
            ids = sa.select(id).join(failures_table, _row.id == id)
            ids = ids.where(_index.c.failure_text.match(_trigrams(text)))
            ids = ids.where(*(column.concat("") == value for column, value in scope.items()))
        ids = ids.where(has_it, *([id < before] if before else []))
        found = list(connection.scalars(ids.order_by(id.desc()).limit(limit)))
    return sorted(select(database, _row.id.in_(found)), key=lambda each: -each.id)


def _trigrams(text: str) -> str:
    """Just enough to cover the text: to ask for it as a phrase costs three times as much."""
    parts = (text[at : at + SHORTEST] for at in {*range(0, len(text) - 2, 3), len(text) - 3})
    return " ".join('"{}"'.format(part.replace('"', '""')) for part in parts)
