"""Where each change stands on its way to a release branch.

Four things know: Sheriff's own pull requests, the requests that wait for a merge, those that got
only a reply, and the last sync. A pull request's present state wins over the sync's view.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from bot.config.policy import Policy
from bot.github import links
from bot.history.messages import is_revert
from bot.picking.naming import as_version, branch_name, without_prefixes
from bot.picking.sync.rows import RowState, SyncRow
from bot.store import pull_states
from bot.store.proposals import ProposalRecord
from bot.store.pull_states import PullState
from bot.store.reports.releases import ReleaseRecords, release_records
from bot.store.unopened import Unopened
from handlers.web.dashboard.visit import Visit

# Beside the sync's states:
UNREAD = "unread"  # Sheriff has yet to look at the pull request
MARKERS = "markers"  # it was merged with some
REFUSED = "refused"
NO_BRANCH = ""  # the board of requests that named no release branch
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
    branch: str = ""  # of its pull request
    source: int | None = None  # the pull request that it picks, if that is of this repository
    issue: int | None = None  # about its markers
    evidence: str = ""  # the address of a commit or a reply that says more
    undone_by: str | None = None


@dataclass(frozen=True)
class Board:
    branch: str
    items: list[Item]  # the newest first
    issue: int | None  # where its sync reports
    frozen: bool

    def having(self, *states: str) -> list[Item]:
        return [item for item in self.items if item.state in states]


def boards_of(visit: Visit) -> list[Board]:
    database, repo = visit.database, visit.repo
    pulls = pull_states.by_number(database, repo)
    return [
        replace(board, items=[_with_source(item, board.branch, visit) for item in board.items])
        for board in boards(release_records(database, repo), pulls, visit.policy)
    ]


def _with_source(item: Item, target: str, visit: Visit) -> Item:
    """By its address, or by the name that Sheriff gave its branch."""
    link, template = links.parse(item.url), visit.policy.cherry_pick.branch
    if link and link.kind == "pull" and link.belongs_to(visit.on_github()):
        return replace(item, source=link.id)
    numbers = map(int, reversed(re.findall("[0-9]{1,9}", item.branch)))
    named = (each for each in numbers if branch_name(template, target, each, None) == item.branch)
    return replace(item, source=next(named, None))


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
        is_merged_revert = pull and pull.state == "landed" and is_revert(pull.title)
        if is_merged_revert and not record.landing:  # what it took out is listed as reverted
            continue
        if branch in found and (branch, number) not in listed:
            found[branch].append(_of_pull(pull, record) if pull else Item(UNREAD, "", number))
    for number, pull in pulls.items():  # a person's own backport
        is_listed = number in ledger.proposals or (pull.base, number) in listed
        if pull.markers_issue and pull.base in found and not is_listed:
            found[pull.base].append(_of_pull(pull, None))
    for branch, item in dict.fromkeys(_awaited(ledger, pulls)):
        found.setdefault(branch, []).append(item)
    releases = {*found, *ledger.branches}
    for pick in _unopened(ledger, pulls):
        found.setdefault(pick.target if pick.target in releases else NO_BRANCH, []).append(
            _of_request(pick)
        )
    shown = sorted(found.keys() - {NO_BRANCH, *ledger.deleted}, key=as_version, reverse=True)
    issues = {branch: sync.issue for branch, sync in ledger.syncs.items() if branch in policy.sync}
    return [
        Board(branch, _newest_first(found[branch]), issues.get(branch), policy.is_frozen(branch))
        for branch in [*shown, *found.keys() & {NO_BRANCH}]
    ]


def _of_pull(pull: PullState, record: ProposalRecord | None) -> Item:
    title = without_prefixes(pull.title, pull.base)
    item = Item(RowState.OPEN, title, pull.number, closed_at=pull.closed_at, branch=pull.branch)
    if pull.state == "undone":
        why = "reverted-on-branch" if pull.undone_by else "lost"
        return replace(item, state=RowState.REVERTED, why=why, undone_by=pull.undone_by)
    if pull.state == "landed" and pull.markers:
        return replace(item, state=MARKERS, details=tuple(pull.markers), issue=pull.markers_issue)
    if pull.state == "landed":
        return replace(item, state=RowState.PICKED)
    if pull.is_needless and pull.state == "closed":
        return replace(item, state=RowState.PICKED, why="otherwise")
    if pull.is_needless:
        return replace(item, state=RowState.DOUBTFUL, why="needless")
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
        item = replace(item, evidence=row.evidence)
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


def _unopened(ledger: ReleaseRecords, pulls: Mapping[int, PullState]) -> Iterator[Unopened]:
    """Less those that a sync lists, or that have a pull request by now."""
    listed = {(branch, row.url) for branch, sync in ledger.syncs.items() for row in sync.rows}
    gone = {number for number, pull in pulls.items() if pull.state in ("closed", "undone")}
    opened = {(e.target, e.landing) for e in ledger.proposals.values() if e.number not in gone}
    for pick in ledger.unopened:
        is_shown = (pick.target, pick.url) in listed or (pick.target, pick.landing) in opened
        if pick.why == "still-shipped" or not is_shown:
            yield pick


def _of_request(pick: Unopened) -> Item:
    item = Item(REFUSED, pick.title, None, pick.url, closed_at=pick.at, evidence=pick.reply)
    if pick.why == "conflict":
        files = tuple(pick.conflicts)
        return replace(item, state=RowState.CONFLICTED, why="by-hand", details=files)
    state = RowState.DOUBTFUL if pick.why == "still-shipped" else REFUSED
    return replace(item, state=state, why="asked", details=(pick.reason, pick.target))


def _newest_first(items: list[Item]) -> list[Item]:
    return sorted(items, key=lambda item: (item.closed_at or 0, item.pull or 0), reverse=True)
