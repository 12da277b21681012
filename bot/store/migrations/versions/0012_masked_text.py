"""Text from logs, reports and runners loses the secrets that it was stored with."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import op

from bot.masking import masked_together

revision = "0012"
down_revision = "0011"

_TEXTS = {
    "breakages": ["breakage"],
    "experiment_runs": ["observation"],
    "experiments": ["task", "reason", "result"],
    "failures": ["headline", "excerpt", "advice"],
    "job_runs": ["reason", "command"],
    "revert_cases": ["facts"],
    "stand_ins": ["value"],
    "withheld_writes": ["summary", "text"],
}
_READINGS = ("log/", "report/")


def upgrade() -> None:
    connection = op.get_bind()
    _clean(connection, None)
    if connection.dialect.name != "sqlite":
        _clean(connection, "dry_run")
    elif Path(beside := f"{connection.engine.url.database}-dry-run").exists():
        url = connection.engine.url.set(database=beside)
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as dry_run:
            _clean(dry_run, None)


def _clean(connection: sa.Connection, schema: str | None) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA secure_delete=ON")  # or freed pages keep the text
    there = sa.MetaData()
    there.reflect(connection, schema)
    for table in there.tables.values():
        if table.name == "memos":
            connection.execute(
                table.delete().where(sa.or_(*map(table.c.key.startswith, _READINGS)))
            )
        elif table.name in _TEXTS:
            _mask(connection, table, _TEXTS[table.name])


def _mask(connection: sa.Connection, table: sa.Table, columns: list[str]) -> None:
    key = list(table.primary_key)
    query = sa.select(*key, *(table.c[each] for each in columns))
    changes = []
    for row in connection.execute(query, execution_options={"yield_per": 1000}):
        stored = list(row[len(key) :])
        clean = _with_texts(stored, iter(masked_together(_texts(stored))))
        if clean != stored:
            changed = {
                c: new for c, old, new in zip(columns, stored, clean, strict=True) if new != old
            }
            changes.append((row[: len(key)], changed))
    for values, changed in changes:
        connection.execute(table.update().where(sa.tuple_(*key) == values).values(changed))


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [text for each in parts for text in _texts(each)]
    return [value] if isinstance(value, str) else []


def _with_texts(value: Any, texts: Iterator[str]) -> Any:
    if isinstance(value, dict):
        return {name: _with_texts(each, texts) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_texts(each, texts) for each in value]
    return next(texts) if isinstance(value, str) else value
