"""Each recent pull request's title, author and state, for the dashboard to name it by."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any, Literal

import sqlalchemy as sa

from bot.history.summary import CommitSummary
from bot.store.database import Database, metadata

_SEARCHED = 500  # the newest

_pulls = sa.Table(
    "pull_summaries",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("base", sa.Text, nullable=False),
    sa.Column("branch", sa.Text, nullable=False),
    sa.Column("head", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("merged_as", sa.Text),
    sa.Column("reverts", sa.Integer),
    sa.Column("updated_at", sa.Float, nullable=False),
    sa.Index("pull_summaries_by_merge", "repo", "merged_as"),
    sa.Index("pull_summaries_by_revert", "repo", "reverts"),
)
_row = _pulls.c


@dataclass(frozen=True)
class PullSummary:
    number: int
    title: str
    author: str
    base: str
    branch: str
    head: str
    state: Literal["open", "merged", "closed"]  # a merge bot lands what GitHub calls closed
    merged_as: str | None
    reverts: int | None  # the pull request that it was opened to revert
    updated_at: float  # by GitHub's clock

    def landed_as(self, commit: CommitSummary) -> bool:
        """A merge bot leaves it unmerged, but gives the commit its title."""
        is_bots = self.state != "merged" and commit.title == self.title
        is_named = commit.pull == self.number and (commit.is_pull_certain or is_bots)
        return is_named or commit.sha == self.merged_as


_SELECT = sa.select(*(_row[each.name] for each in fields(PullSummary)))


def save(database: Database, repo: str, pull: PullSummary) -> None:
    """News comes in any order. The later holds, and nothing undoes a merge."""
    is_later = _row.updated_at <= pull.updated_at
    if pull.state == "open":  # within one second, a closing follows an opening
        is_later &= (_row.state == "open") | (_row.updated_at < pull.updated_at)
    is_unmerged = _row.state != "merged"
    wins = is_later | is_unmerged if pull.state == "merged" else is_later & is_unmerged
    insert = database.insert(_pulls).values(repo=repo.lower(), **vars(pull))
    with database.transaction() as connection:
        connection.execute(
            insert.on_conflict_do_update(
                index_elements=["repo", "number"], set_=vars(pull), where=wins
            )
        )


def by_number(database: Database, repo: str, numbers: Collection[int]) -> dict[int, PullSummary]:
    found = _select(database, _of(repo).where(_row.number.in_(numbers))) if numbers else ()
    return {each.number: each for each in found}


def by_merge(database: Database, repo: str, shas: Collection[str]) -> dict[str, PullSummary]:
    found = _select(database, _of(repo).where(_row.merged_as.in_(shas))) if shas else ()
    return {each.merged_as or "": each for each in found}


def reverting(database: Database, repo: str, numbers: Collection[int]) -> list[PullSummary]:
    found = _select(database, _of(repo).where(_row.reverts.in_(numbers))) if numbers else []
    return sorted(found, key=lambda each: -each.number)


def titled(database: Database, repo: str, part: str, limit: int) -> list[PullSummary]:
    """Among the newest few hundred."""
    newest = _newest(repo)
    query = sa.select(newest).where(newest.c.title.icontains(part, autoescape=True))
    return _select(database, query.order_by(newest.c.number.desc()).limit(limit))


def at_head(database: Database, repo: str, prefix: str, limit: int) -> list[PullSummary]:
    """Those whose latest commit's id starts so, among the newest few hundred."""
    newest = _newest(repo)
    query = sa.select(newest).where(newest.c.head.startswith(prefix, autoescape=True))
    return _select(database, query.order_by(newest.c.number.desc()).limit(limit))


def prune(database: Database, repo: str, before: float) -> None:
    database.delete(_pulls, _row.repo == repo.lower(), _row.updated_at < before)


def _of(repo: str) -> sa.Select[*tuple[Any, ...]]:
    return _SELECT.where(_row.repo == repo.lower())


def _newest(repo: str) -> sa.Subquery:
    return _of(repo).order_by(_row.number.desc()).limit(_SEARCHED).subquery()


def _select(database: Database, query: sa.Select[*tuple[Any, ...]]) -> list[PullSummary]:
    with database.transaction() as connection:
        return [PullSummary(*row) for row in connection.execute(query)]
