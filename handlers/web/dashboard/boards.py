"""Where each change stands on its way to a release branch.

Four things know: Sheriff's own pull requests, the requests that wait for a merge, the conflicts
that got only a reply, and the last sync. A pull request's present state wins over the sync's view.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from bot.config.policy import Policy
from bot.picking.naming import as_version, branch_name, without_prefixes
from bot.picking.sync.rows import RowState, SyncRow
from bot.store.proposals import ProposalRecord
from bot.store.pull_states import PullState
from bot.store.reports.releases import ReleaseRecords

UNREAD = "unread"  # beside the sync's states: Sheriff has yet to look at the pull request
_KNOWN_FROM_GIT = (RowState.PICKED, RowState.REVERTED, RowState.DOUBTFUL)
_CHORES = {"pick": "", "revert": "Revert ", "merge": "Merge ", "carry": "Carry the patches of "}


@dataclass(frozen=True)
class Item:
    state: str
    title: str
    pull: int | None = None
    url: str = ""  # of what has no pull request
    why: str = ""  # a key into the template
    details: tuple[str, ...] = ()  # conflicted files, an error, or whatever `why` refers to
    closed_at: float | None = None


@dataclass(frozen=True)
class Board:
    branch: str
    items: list[Item]  # the newest first
    issue: int | None  # where its sync reports
    frozen: bool

    def having(self, *states: str) -> list[Item]:
        return [item for item in self.items if item.state in states]


def boards(ledger: ReleaseRecords, pulls: Mapping[int, PullState], policy: Policy) -> list[Board]:
    """The newest release first. A revert on trunk does not make trunk a release branch."""
    found: dict[str, list[Item]] = {branch: [] for branch in policy.sync}
    found |= {record.target: [] for record in ledger.proposals.values() if record.landing}
    for branch in policy.sync.keys() & ledger.syncs.keys():
        found[branch] += _synced(branch, ledger, pulls, policy)
    listed = {(branch, item.pull) for branch, items in found.items() for item in items}
    for number, record in ledger.proposals.items():
        pull = pulls.get(number)
        branch = pull.base if pull else record.target
        if branch in found and (branch, number) not in listed:
            found[branch].append(_of_pull(pull, record) if pull else Item(UNREAD, "", number))
    for branch, item in (*dict.fromkeys(_awaited(ledger, pulls)), *_unopened(ledger)):
        found.setdefault(branch, []).append(item)
    issues = {branch: sync.issue for branch, sync in ledger.syncs.items() if branch in policy.sync}
    return [
        Board(branch, _newest_first(found[branch]), issues.get(branch), policy.is_frozen(branch))
        for branch in sorted(found, key=as_version, reverse=True)
    ]


def _of_pull(pull: PullState, record: ProposalRecord | None) -> Item:
    title = without_prefixes(pull.title, pull.base)
    item = Item(RowState.OPEN, title, pull.number, closed_at=pull.closed_at)
    if pull.state == "undone":
        return replace(item, state=RowState.REVERTED, why="reverted-on-branch")
    if pull.state == "landed" and pull.markers:
        return replace(item, state=RowState.CONFLICTED, why="merged", details=tuple(pull.markers))
    if pull.state == "landed":
        return replace(item, state=RowState.PICKED)
    if pull.state == "closed":
        return replace(item, state=RowState.DECLINED, why="closed")
    files = (record.conflicts if record else []) if pull.markers is None else pull.markers
    return replace(item, state=RowState.CONFLICTED, details=tuple(files)) if files else item


def _synced(
    branch: str, ledger: ReleaseRecords, pulls: Mapping[int, PullState], policy: Policy
) -> Iterator[Item]:
    opened_from = {pull.branch for pull in pulls.values() if pull.base == branch}
    for row in ledger.syncs[branch].rows:
        title = _CHORES[row.chore] + row.subject if row.subject else "The sync"
        item = Item(row.state, title, row.pull, row.url, row.why, tuple(row.details))
        pull = pulls.get(row.pull or 0)
        if pull and row.state == RowState.PICKED and (pull.state == "undone" or pull.markers):
            yield _of_pull(pull, None)
        elif row.state in _KNOWN_FROM_GIT:  # whatever became of the pull request
            yield replace(item, closed_at=pull.closed_at if pull else None)
        elif pull and pull.base != branch:
            yield replace(item, state=RowState.DECLINED, why="retargeted", details=())
        elif pull and pull.state == "open" and row.state == RowState.FAILED:  # to update it
            yield item
        elif pull:
            now = _of_pull(pull, ledger.proposals.get(pull.number))
            still_wrong = row.why == "superseded" and pull.state == "open"
            yield replace(now, why=row.why) if still_wrong else now
        elif row.pull or _pick_branch(row, branch, policy) not in opened_from:
            yield item


def _pick_branch(row: SyncRow, target: str, policy: Policy) -> str | None:
    """Where its pick would be, had someone asked for it since the sync."""
    source = re.search(r"/pull/([0-9]+)$", row.url)
    return source and branch_name(policy.cherry_pick.branch, target, int(source[1]), None)


def _awaited(ledger: ReleaseRecords, pulls: Mapping[int, PullState]) -> Iterator[tuple[str, Item]]:
    """A request outlives a pull request that is closed, in case it lands after all."""
    for number, purpose in ledger.waiting:
        if (pull := pulls.get(number)) and pull.state != "closed":
            for branch in pull.targets.get(purpose, ()):
                yield branch, Item(RowState.WAITING, pull.title, number, why="unlanded")


def _unopened(ledger: ReleaseRecords) -> Iterator[tuple[str, Item]]:
    """Less those that a sync lists, or that have a pull request by now."""
    listed = {(branch, row.url) for branch, sync in ledger.syncs.items() for row in sync.rows}
    opened = {(record.target, record.landing) for record in ledger.proposals.values()}
    for pick in ledger.unopened:
        if (pick.target, pick.url) not in listed and (pick.target, pick.landing) not in opened:
            files = tuple(pick.conflicts)
            yield (
                pick.target,
                Item(RowState.CONFLICTED, pick.title, None, pick.url, "by-hand", files),
            )


def _newest_first(items: list[Item]) -> list[Item]:
    return sorted(items, key=lambda item: (item.closed_at or 0, item.pull or 0), reverse=True)
