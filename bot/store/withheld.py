"""The writes that a dry run kept from GitHub."""

from dataclasses import asdict, dataclass, fields

import sqlalchemy as sa

from bot.store.database import Database, metadata

_withheld = sa.Table(
    "withheld_writes",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("at", sa.Float, nullable=False),
    sa.Column("job", sa.Text, nullable=False),
    sa.Column("summary", sa.Text, nullable=False),
    sa.Column("number", sa.Integer),
    sa.Column("url", sa.Text),
    sa.Column("text", sa.Text, nullable=False),
    sa.Index("withheld_writes_by_time", "at"),
)


@dataclass(frozen=True)
class Withheld:
    repo: str  # in lower case
    at: float
    job: str  # the id of the job that would have written it
    summary: str  # one line of plain text, such as "Comment on #12"
    number: int | None  # of the issue or pull request that it concerns, if GitHub has that
    url: str | None  # of that, or of the commit; likewise
    text: str  # Markdown, as it would have been posted; may be empty


_SELECT = sa.select(*(_withheld.c[field.name] for field in fields(Withheld)))


def record(database: Database, subject: str, write: Withheld) -> bool:
    """Whether it is news. As on GitHub, a later write to one `subject` replaces the earlier."""
    row = asdict(write)
    insert = database.insert(_withheld).values(subject=subject, **row)
    differs = (_withheld.c.summary != write.summary) | (_withheld.c.text != write.text)
    upsert = insert.on_conflict_do_update(
        index_elements=["repo", "subject"], set_=row, where=differs
    )
    with database.transaction() as connection:
        return connection.scalar(upsert.returning(_withheld.c.at)) is not None


def recent(
    database: Database, repo: str | None = None, limit: int = 100, before: float | None = None
) -> list[Withheld]:
    """Newest first."""
    query = _SELECT.where(_withheld.c.repo == repo.lower()) if repo else _SELECT
    if before is not None:
        query = query.where(_withheld.c.at < before)
    with database.transaction() as connection:
        rows = connection.execute(query.order_by(_withheld.c.at.desc()).limit(limit))
        return [Withheld(*row) for row in rows]


def prune(database: Database, repo: str, before: float) -> None:
    database.delete(_withheld, _withheld.c.repo == repo.lower(), _withheld.c.at < before)
