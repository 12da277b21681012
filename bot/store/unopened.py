"""Picks that were asked for, and got no pull request."""

from dataclasses import asdict, dataclass, fields
from typing import Literal

import sqlalchemy as sa

from bot.store.database import Database, metadata

Why = Literal[
    "conflict",  # under `on_conflict: reply`
    "refused",  # by a frozen branch, say, or by GitHub
    "still-shipped",  # trunk reverted the change, and the branch has it
    "not-tried",  # the request was at fault, so the target may be no branch at all
]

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
    sa.Column("why", sa.Text, nullable=False, server_default="conflict"),
    sa.Column("reason", sa.Text, nullable=False, server_default=""),
    sa.Column("reply", sa.Text, nullable=False, server_default=""),
)


@dataclass(frozen=True)
class Unopened:
    target: str
    url: str  # of the original
    title: str
    landing: str  # the last of the commits that it would bring to the target
    conflicts: list[str]
    at: float
    why: Why = "conflict"
    reason: str = ""
    reply: str = ""  # the address of Sheriff's comment, which says what to do


def save(database: Database, repo: str, pick: Unopened) -> None:
    database.put(_picks, repo=repo.lower(), **asdict(pick))


def forget(database: Database, repo: str, target: str, url: str) -> None:
    row = _picks.c
    database.delete(_picks, row.repo == repo.lower(), row.target == target, row.url == url)


def forget_untried(database: Database, repo: str, url: str) -> None:
    row = _picks.c
    database.delete(_picks, row.repo == repo.lower(), row.url == url, row.why == "not-tried")


def note_reply(database: Database, repo: str, url: str, reply: str) -> None:
    """For the picks of this change that have just been saved."""
    unanswered = _picks.update().filter_by(repo=repo.lower(), url=url, reply="")
    with database.transaction() as connection:
        connection.execute(unanswered.values(reply=reply))


def of(database: Database, repo: str) -> list[Unopened]:
    return _select(database, repo)


def onto(database: Database, repo: str, target: str) -> list[Unopened]:
    return _select(database, repo, target=target)


def _select(database: Database, repo: str, **equal: object) -> list[Unopened]:
    rows = database.select(_picks, repo=repo.lower(), **equal)
    return [Unopened(*(getattr(row, each.name) for each in fields(Unopened))) for row in rows]
