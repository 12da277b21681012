"""How the pull requests on the dashboard's release page stood when Sheriff last looked."""

from dataclasses import asdict, dataclass, field, fields
from typing import Literal

import sqlalchemy as sa

from bot.store.database import Database, metadata

_states = sa.Table(
    "pull_states",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("base", sa.Text, nullable=False),
    sa.Column("branch", sa.Text, nullable=False),
    sa.Column("head", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("closed_at", sa.Float),
    sa.Column("seen_at", sa.Float, nullable=False),
    sa.Column("markers", sa.JSON(none_as_null=True)),
    sa.Column("targets", sa.JSON, nullable=False),
    sa.Column("markers_issue", sa.Integer),
    sa.Column("undone_by", sa.Text),
    sa.Column("is_needless", sa.Boolean, nullable=False, server_default=sa.false()),
)


@dataclass(frozen=True)
class PullState:
    number: int
    title: str
    base: str
    branch: str
    head: str
    # A merge bot lands what GitHub calls closed. What has landed may be undone on its branch.
    state: Literal["open", "landed", "undone", "closed"]
    closed_at: float | None
    seen_at: float  # 0 if only a webhook has told of it
    # Once a person has pushed to a conflicted pick, or merged it: the files that are unresolved.
    markers: list[str] | None = None
    # The branches that each waiting request means, by the purpose of its reply.
    targets: dict[str, list[str]] = field(default_factory=dict)
    markers_issue: int | None = None  # that Sheriff opened, if it was merged with some
    undone_by: str | None = None  # the commit, if one can be named
    is_needless: bool = False  # it has not landed, but its branch has the change all the same

    @property
    def has_merged(self) -> bool:
        return self.state in ("landed", "undone")


def save(database: Database, repo: str, pull: PullState) -> None:
    """All but `is_needless`, which another job may be setting meanwhile."""
    values = {name: value for name, value in asdict(pull).items() if name != "is_needless"}
    database.put(_states, repo=repo.lower(), **values)


def mark_needless(database: Database, repo: str, number: int, is_needless: bool) -> None:
    update = _states.update().filter_by(repo=repo.lower(), number=number)
    with database.transaction() as connection:
        connection.execute(update.values(is_needless=is_needless))


def get(database: Database, repo: str, number: int) -> PullState | None:
    return _select(database, repo, number=number).get(number)


def by_number(database: Database, repo: str) -> dict[int, PullState]:
    return _select(database, repo)


def _select(database: Database, repo: str, **equal: object) -> dict[int, PullState]:
    columns = (_states.c[each.name] for each in fields(PullState))
    query = sa.select(*columns).filter_by(repo=repo.lower(), **equal)
    with database.transaction() as connection:
        return {row.number: PullState(*row) for row in connection.execute(query)}
