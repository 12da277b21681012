"""The commits that Sheriff pushed, and the pull requests that it opened for them."""

from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from bot.store.database import Database, metadata

_pushes = sa.Table(
    "pushes",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("branch", sa.Text, primary_key=True),
    sa.Column("sha", sa.Text, primary_key=True),
    sa.Column("cause", sa.Text, nullable=False),
)
proposals_table = sa.Table(
    "proposals",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("target", sa.Text, nullable=False),
    sa.Column("conflicts", sa.JSON, nullable=False),
    sa.Column("basis", sa.Text, nullable=False),
    sa.Column("order", sa.JSON(none_as_null=True)),
    sa.Column("landing", sa.Text),
    sa.Index("proposals_by_target", "repo", "target"),
)


@dataclass(frozen=True)
class ProposalRecord:
    """Stored last of all, so a pull request of ours without one was interrupted."""

    number: int
    target: str
    conflicts: list[str]
    basis: str  # while a fresh attempt has the same one, there is nothing to push
    order: dict[str, Any] | None = None  # of a pick that is tried again when the target moves
    landing: str | None = None  # the id of the change that it brings to the target


def note_push(database: Database, repo: str, branch: str, sha: str, cause: str) -> None:
    database.put(_pushes, repo=repo.lower(), branch=branch, sha=sha, cause=cause)


def cause_of_push(database: Database, repo: str, branch: str, sha: str) -> str | None:
    """None if it was not Sheriff that put this commit on the branch."""
    rows = database.select(_pushes, repo=repo.lower(), branch=branch, sha=sha)
    return rows[0].cause if rows else None


def pushed_to(database: Database, repo: str, branch: str) -> list[str]:
    return [row.sha for row in database.select(_pushes, repo=repo.lower(), branch=branch)]


def save(database: Database, repo: str, record: ProposalRecord) -> None:
    database.put(proposals_table, repo=repo.lower(), **asdict(record))


def get(database: Database, repo: str, number: int) -> ProposalRecord | None:
    return next(iter(_records(database, repo, number=number)), None)


def onto(database: Database, repo: str, target: str) -> list[ProposalRecord]:
    return _records(database, repo, target=target)


def targets(database: Database, repo: str) -> set[str]:
    return {record.target for record in _records(database, repo)}


def _records(database: Database, repo: str, **equal: object) -> list[ProposalRecord]:
    rows = database.select(proposals_table, repo=repo.lower(), **equal)
    return [
        ProposalRecord(r.number, r.target, r.conflicts, r.basis, r.order, r.landing) for r in rows
    ]
