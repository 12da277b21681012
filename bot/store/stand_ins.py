"""What a dry run would have made on GitHub, kept under the API's paths for it to read back."""

from typing import Any

import sqlalchemy as sa

from bot.store.database import Database, metadata

FIRST_NUMBER = 9_000_001  # far past any repository's own

_stand_ins = sa.Table(
    "stand_ins",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("path", sa.Text, primary_key=True),
    sa.Column("listed_in", sa.Text, nullable=False),
    sa.Column("value", sa.JSON, nullable=False),
    sa.Index("stand_ins_by_list", "repo", "listed_in"),
)
_counts = sa.Table(
    "stand_in_counts",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("made", sa.Integer, nullable=False),
)


def next_number(database: Database, repo: str, kind: str) -> int:
    first = database.insert(_counts).values(repo=repo.lower(), kind=kind, made=1)
    count = first.on_conflict_do_update(
        index_elements=["repo", "kind"], set_={"made": _counts.c.made + 1}
    )
    with database.transaction() as connection:
        made: int = connection.execute(count.returning(_counts.c.made)).scalar_one()
    return FIRST_NUMBER + made - 1


def put(database: Database, repo: str, path: str, value: Any, listed_in: str = "") -> None:
    database.put(_stand_ins, repo=repo.lower(), path=path, listed_in=listed_in, value=value)


def get(database: Database, repo: str, path: str) -> Any:
    rows = database.select(_stand_ins, repo=repo.lower(), path=path)
    return rows[0].value if rows else None


def listed(database: Database, repo: str, path: str) -> list[Any]:
    """Oldest first."""
    return [row.value for row in database.select(_stand_ins, repo=repo.lower(), listed_in=path)]
