"""All that is stored about a repository's release branches."""

from dataclasses import dataclass, field, replace
from typing import Any

from bot.picking.sync.rows import RowState, SyncRow
from bot.store import unopened
from bot.store.database import Database
from bot.store.proposals import ProposalRecord, proposals_table
from bot.store.syncs import syncs_table
from bot.store.unopened import Unopened
from bot.store.values import FlowState
from bot.store.waiting_picks import waiting_table

DELETED = "deleted-branches"  # a key into the flows' state


@dataclass(frozen=True)
class SyncRecord:
    issue: int
    rows: list[SyncRow]


@dataclass(frozen=True)
class ReleaseRecords:
    proposals: dict[int, ProposalRecord]
    waiting: list[tuple[int, str]]  # each request's pull request, and the purpose of its reply
    syncs: dict[str, SyncRecord]  # each branch's last
    unopened: list[Unopened] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)  # branches

    @property
    def branches(self) -> set[str]:
        """Those that Sheriff has picked onto, or tried to."""
        tried = (each.target for each in self.unopened if each.why != "not-tried")
        return {*tried, *(each.target for each in self.proposals.values() if each.landing)}

    @property
    def numbers(self) -> set[int]:
        """The pull requests that it names."""
        listed = (row.pull for sync in self.syncs.values() for row in sync.rows if row.pull)
        return {*self.proposals, *(number for number, _ in self.waiting), *listed}


def release_records(database: Database, repo: str) -> ReleaseRecords:
    proposals, waiting, syncs = (
        database.select(table, repo=repo.lower())
        for table in (proposals_table, waiting_table, syncs_table)
    )
    return ReleaseRecords(
        {
            row.number: ProposalRecord(
                row.number, row.target, row.conflicts, row.basis, None, row.landing
            )
            for row in proposals
        },
        [(row.number, row.purpose) for row in waiting],
        {sync.branch: SyncRecord(sync.issue, _rows(sync.rows)) for sync in syncs},
        unopened.of(database, repo),
        deleted_branches(database, repo),
    )


def deleted_branches(database: Database, repo: str) -> list[str]:
    return FlowState(database, repo).get(DELETED, list[str]) or []


def _rows(stored: list[dict[str, Any]]) -> list[SyncRow]:
    return [replace(SyncRow(**row), state=RowState(row["state"])) for row in stored]
