"""All that is stored about a repository's release branches."""

from dataclasses import dataclass, field, replace
from typing import Any

from bot.picking.sync.rows import Row, State
from bot.store import unopened
from bot.store.database import Database
from bot.store.proposals import Record, proposals_table
from bot.store.syncs import syncs_table
from bot.store.unopened import Unopened
from bot.store.waiting_picks import waiting_table


@dataclass(frozen=True)
class Sync:
    issue: int
    rows: list[Row]


@dataclass(frozen=True)
class Ledger:
    proposals: dict[int, Record]
    waiting: list[tuple[int, str]]  # each request's pull request, and the purpose of its reply
    syncs: dict[str, Sync]  # each branch's last
    unopened: list[Unopened] = field(default_factory=list)

    @property
    def numbers(self) -> set[int]:
        """The pull requests that it names."""
        listed = (row.pull for sync in self.syncs.values() for row in sync.rows if row.pull)
        return {*self.proposals, *(number for number, _ in self.waiting), *listed}


def ledger(database: Database, repo: str) -> Ledger:
    proposals, waiting, syncs = (
        database.select(table, repo=repo.lower())
        for table in (proposals_table, waiting_table, syncs_table)
    )
    return Ledger(
        {
            row.number: Record(row.number, row.target, row.conflicts, row.basis, None, row.landing)
            for row in proposals
        },
        [(row.number, row.purpose) for row in waiting],
        {sync.branch: Sync(sync.issue, _rows(sync.rows)) for sync in syncs},
        unopened.of(database, repo),
    )


def _rows(stored: list[dict[str, Any]]) -> list[Row]:
    return [replace(Row(**row), state=State(row["state"])) for row in stored]
