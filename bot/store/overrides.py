"""Each repository's `.github/sheriff.yaml`, as it last was without a mistake."""

from dataclasses import asdict, dataclass

import sqlalchemy as sa

from bot.store.database import Database, metadata

_overrides = sa.Table(
    "overrides",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.Column("mistake", sa.JSON),  # it may quote a NUL, which PostgreSQL's text refuses
)


@dataclass(frozen=True)
class Override:
    content: bytes = b""  # in force; empty if there is no file
    mistake: str | None = None  # why the default branch's newer copy is not


def get(database: Database, repo: str) -> Override:
    rows = database.select(_overrides, repo=repo.lower())
    return Override(rows[0].content, rows[0].mistake) if rows else Override()


def was_read(database: Database, repo: str) -> bool:
    """Even if there proved to be no file."""
    return bool(database.select(_overrides, repo=repo.lower()))


def save(database: Database, repo: str, override: Override) -> None:
    database.put(_overrides, repo=repo.lower(), **asdict(override))
