"""What the trunk watch follows, and the culprits that it has acted on."""

import time
from collections import defaultdict
from collections.abc import Collection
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
    sa.Index("breakages_by_recovery", "repo", "recovered_at"),
)
_commits = sa.Table(
    "breakage_commits",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("sha", sa.Text, primary_key=True),
    sa.Column("breakage", sa.Text, primary_key=True),
    sa.Index("breakage_commits_by_breakage", "repo", "breakage"),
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


def last_recovered(database: Database, repo: str, limit: int) -> list[tuple[Breakage, float]]:
    """Newest first, each with when Sheriff saw it pass again."""
    row = _breakages.c
    query = sa.select(row.breakage, row.recovered_at).order_by(row.recovered_at.desc())
    query = query.where(row.repo == repo.lower(), row.recovered_at.is_not(None)).limit(limit)
    with database.transaction() as connection:
        return [(_BREAKAGE.validate_python(each), at) for each, at in connection.execute(query)]


def note_commits(database: Database, repo: str, id: str, shas: Collection[str]) -> None:
    """Make these the commits that a breakage is found by: its suspects, and those that have it."""
    row = _commits.c
    known = {each.sha for each in database.select(_commits, repo=repo.lower(), breakage=id)}
    if gone := known.difference(shas):
        database.delete(_commits, row.repo == repo.lower(), row.breakage == id, row.sha.in_(gone))
    if new := [{"repo": repo.lower(), "sha": sha, "breakage": id} for sha in {*shas} - known]:
        database.put_all(_commits, new)


def at_commits(database: Database, repo: str, shas: Collection[str]) -> dict[str, list[Breakage]]:
    row, found = _commits.c, defaultdict(list)
    query = sa.select(row.sha, row.breakage).where(row.repo == repo.lower(), row.sha.in_(shas))
    with database.transaction() as connection:
        links = connection.execute(query).all() if shas else []
    ids = {id for _, id in links}
    for each in _select(database, repo, _breakages.c.id.in_(ids)) if ids else ():
        for sha in (sha for sha, id in links if id == each.id):
            found[sha].append(each)
    return dict(found)


def prune(database: Database, repo: str, before: float) -> None:
    row, link = _breakages.c, _commits.c
    old = row.repo == repo.lower(), row.recovered_at < before
    database.delete(
        _commits, link.repo == repo.lower(), link.breakage.in_(sa.select(row.id).where(*old))
    )
    database.delete(_breakages, *old)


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
