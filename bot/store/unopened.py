"""Picks that conflicted and, under `on_conflict: reply`, got no pull request."""

from dataclasses import asdict, dataclass

import sqlalchemy as sa

from bot.store.database import Database, metadata

_picks = sa.Table(
    "unopened_picks",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("target", sa.Text, primary_key=True),
    sa.Column("url", sa.Text, primary_key=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("landing", sa.Text, nullable=False),
    sa.Column("conflicts", sa.JSON, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
)


@dataclass(frozen=True)
class Unopened:
    target: str
    url: str  # of the original
    title: str
    landing: str  # the last of the commits that it would bring to the target
    conflicts: list[str]
    at: float


def save(database: Database, repo: str, pick: Unopened) -> None:
    database.put(_picks, repo=repo.lower(), **asdict(pick))


def forget(database: Database, repo: str, target: str, url: str) -> None:
    row = _picks.c
    database.delete(_picks, row.repo == repo.lower(), row.target == target, row.url == url)


def of(database: Database, repo: str) -> list[Unopened]:
    rows = database.select(_picks, repo=repo.lower())
    return [Unopened(r.target, r.url, r.title, r.landing, r.conflicts, r.at) for r in rows]
