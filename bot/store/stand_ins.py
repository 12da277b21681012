"""A dry run's account of itself: what it withheld, and stand-ins for what that would have made."""

import hashlib
import logging
import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.store import withheld
from bot.store.database import Database, metadata
from bot.store.text import storable
from bot.store.withheld import Withheld

FIRST_NUMBER = 9_000_001  # of a stand-in: far past any repository's own

_stand_ins = sa.Table(
    "stand_ins",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("path", sa.Text, primary_key=True),
    sa.Column("listed_in", sa.Text, nullable=False),
    sa.Column("value", sa.JSON, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
    sa.Index("stand_ins_by_list", "repo", "listed_in"),
)
_counts = sa.Table(
    "stand_in_counts",
    metadata,
    sa.Column("repo", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("made", sa.Integer, nullable=False),
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DryRunStore:
    """One job's. Stand-ins are kept under the paths that GitHub's API would give them."""

    database: Database
    repo: str  # in lower case
    job: str

    def withhold(
        self,
        subject: str,
        summary: str,
        text: str = "",
        number: int | None = None,
        url: str | None = None,
    ) -> None:
        summary, text = " ".join(storable(summary).split()), storable(text)
        write = Withheld(self.repo, time.time(), self.job, summary, number, url, text)
        digest = hashlib.sha256(subject.encode(errors="replace")).hexdigest()
        if withheld.record(self.database, digest, write):
            log.info("Withheld by the dry run: %s", f"{summary}\n{text}".strip())

    def next_number(self, kind: str) -> int:
        first = self.database.insert(_counts).values(repo=self.repo, kind=kind, made=1)
        count = first.on_conflict_do_update(
            index_elements=["repo", "kind"], set_={"made": _counts.c.made + 1}
        )
        with self.database.transaction() as connection:
            made: int = connection.execute(count.returning(_counts.c.made)).scalar_one()
        return FIRST_NUMBER + made - 1

    def put(self, path: str, value: Any, listed_in: str = "") -> None:
        """It stays in the list that it was first put in."""
        row = {"repo": self.repo, "path": storable(path), "value": value, "at": time.time()}
        insert = self.database.insert(_stand_ins).values(**row, listed_in=listed_in)
        with self.database.transaction() as connection:
            connection.execute(
                insert.on_conflict_do_update(index_elements=["repo", "path"], set_=row)
            )

    def get(self, path: str) -> Any:
        rows = self.database.select(_stand_ins, repo=self.repo, path=storable(path))
        return rows[0].value if rows else None

    def listed(self, path: str) -> list[Any]:
        """Newest first."""
        rows = self.database.select(_stand_ins, repo=self.repo, listed_in=path) if path else []
        return [row.value for row in reversed(rows)]

    def put_branch(self, name: str, sha: str | None) -> None:
        self.put(f"/git/refs/heads/{name}", sha or "")
        if sha:
            self.put(f"/git/commits/{sha}", {"sha": sha})

    def tip_of(self, branch: str) -> str | None:
        return self.get(f"/git/refs/heads/{branch}") or None

    def has_commit(self, sha: str) -> bool:
        return self.get(f"/git/commits/{sha}") is not None


def prune(database: Database, repo: str, before: float) -> None:
    """Comments and checks, which come with each push. The rest are few, and records name them."""
    column = _stand_ins.c
    many = column.path.startswith("/issues/comments/") | column.path.startswith("/check-runs/")
    database.delete(_stand_ins, column.repo == repo.lower(), column.at < before, many)
