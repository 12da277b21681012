"""What the trunk watch follows, and the culprits that it has acted on."""

import time
from dataclasses import asdict, dataclass

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.store.database import Database, metadata
from bot.trunk.breakage import Breakage

_BREAKAGE = TypeAdapter(Breakage)

_breakages = sa.Table(
    "breakages",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("recovered_at", sa.Float),
    sa.Column("breakage", sa.JSON, nullable=False),
)
_culprits = sa.Table(
    "culprits",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("landing", sa.Text, primary_key=True),
    sa.Column("breakage", sa.Text, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
)


@dataclass(frozen=True)
class Claim:
    """Stored before the first write about a culprit, so that no other failure repeats it."""

    landing: str  # the last commit of its pull request; a reland has another
    breakage: str
    at: float


def save(database: Database, repo: str, breakage: Breakage) -> Breakage:
    database.put(
        _breakages,
        repo=repo.lower(),
        id=breakage.id,
        recovered_at=time.time() if breakage.recovered else None,
        breakage=_BREAKAGE.dump_python(breakage, mode="json"),
    )
    return breakage


def get(database: Database, repo: str, id: str) -> Breakage | None:
    return next(iter(_select(database, repo, _breakages.c.id == id)), None)


def unrecovered(database: Database, repo: str) -> list[Breakage]:
    return _select(database, repo, _breakages.c.recovered_at.is_(None))


def recovered_since(database: Database, repo: str, moment: float) -> list[Breakage]:
    return _select(database, repo, _breakages.c.recovered_at >= moment)


def prune(database: Database, repo: str, before: float) -> None:
    row = _breakages.c
    database.delete(_breakages, row.repo == repo.lower(), row.recovered_at < before)


def claim(database: Database, repo: str, culprit: Claim) -> None:
    database.put(_culprits, repo=repo.lower(), **asdict(culprit))


def claims(database: Database, repo: str) -> list[Claim]:
    rows = database.select(_culprits, repo=repo.lower())
    return [Claim(row.landing, row.breakage, row.at) for row in rows]


def _select(database: Database, repo: str, condition: sa.ColumnElement[bool]) -> list[Breakage]:
    query = sa.select(_breakages.c.breakage).where(_breakages.c.repo == repo.lower(), condition)
    with database.transaction() as connection:
        stored = connection.scalars(query.order_by(_breakages.c.id))
        return [_BREAKAGE.validate_python(each) for each in stored]
