"""When each commit's CI is next looked at, so that a burst of events costs one look."""

import sqlalchemy as sa

from bot.store.database import Database, metadata

_LOST_SECONDS = 600  # after which a booked review is presumed never to come

_reviews = sa.Table(
    "reviews",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("sha", sa.Text, primary_key=True),
    sa.Column("at", sa.Float, nullable=False),  # when the last began, or the booked one is due
    sa.Column("booked_by", sa.Text),
)
_waits = sa.Table(
    "review_waits",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("run_id", sa.BigInteger, primary_key=True),
    sa.Column("sha", sa.Text, primary_key=True),
    sa.Column("at", sa.Float, nullable=False),
)


def book(
    database: Database, repo: str, sha: str, by: str, earliest: float, gap: float
) -> float | None:
    """When the review that `by` must enqueue is due, or None if another has booked one."""
    row = _reviews.c
    due = sa.case((row.at + gap > earliest, row.at + gap), else_=earliest)
    free = row.booked_by.is_(None) | (row.at < earliest - _LOST_SECONDS)
    first = database.insert(_reviews).values(repo=repo.lower(), sha=sha, at=earliest, booked_by=by)
    booking = first.on_conflict_do_update(
        index_elements=["repo", "sha"], set_={"at": due, "booked_by": by}, where=free
    )
    with database.transaction() as connection:
        connection.execute(booking)
        ours = sa.select(row.at).where(_of(repo, sha), row.booked_by == by)
        booked: float | None = connection.scalar(ours)
    return booked


def begin(database: Database, repo: str, sha: str, now: float) -> None:
    """Whatever happens from now on needs another review."""
    with database.transaction() as connection:
        connection.execute(_reviews.update().where(_of(repo, sha)).values(at=now, booked_by=None))


def booked_by(database: Database, repo: str, sha: str, now: float) -> str | None:
    rows = database.select(_reviews, repo=repo.lower(), sha=sha)
    return next((row.booked_by for row in rows if row.at >= now - _LOST_SECONDS), None)


def ever_booked(database: Database, repo: str, sha: str) -> bool:
    return bool(database.select(_reviews, repo=repo.lower(), sha=sha))


def wait_for(database: Database, repo: str, sha: str, run_id: int, now: float) -> None:
    """Note that the verdict on a commit hangs on a run of its base branch."""
    insert = database.insert(_waits).values(repo=repo.lower(), run_id=run_id, sha=sha, at=now)
    with database.transaction() as connection:
        connection.execute(insert.on_conflict_do_nothing())


def waiting_for(database: Database, repo: str, run_id: int) -> list[str]:
    return [row.sha for row in database.select(_waits, repo=repo.lower(), run_id=run_id)]


def prune(database: Database, repo: str, before: float) -> None:
    with database.transaction() as connection:
        for table in (_reviews, _waits):
            old = (table.c.repo == repo.lower()) & (table.c.at < before)
            connection.execute(table.delete().where(old))


def _of(repo: str, sha: str) -> sa.ColumnElement[bool]:
    return (_reviews.c.repo == repo.lower()) & (_reviews.c.sha == sha)
