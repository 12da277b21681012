"""Pick the marked pull requests that the branch lacks, in trunk's order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bot.comments.render import render
from bot.evidence.landings import SourcePull, fetch_trunk
from bot.flows.backports import backport
from bot.flows.backports.existing import ExistingBackports
from bot.flows.backports.pick_request import PickRequest
from bot.flows.backports.repick import publish_and_watch
from bot.flows.backports.source import PickSource
from bot.flows.backports.sync.marked import Marks, landings
from bot.flows.backports.sync.round import SyncRound
from bot.git.merge import Unmergeable
from bot.github import comments, pulls
from bot.github.model import Pull
from bot.history.landing import Landing
from bot.history.messages import PullRef
from bot.jobs import writes
from bot.jobs.proposals import record_of
from bot.picking.pick import PickOutcome
from bot.picking.sync.backlog import BacklogEntry, BacklogStatus, backlog
from bot.picking.sync.rows import RowState, SyncRow


def pick_marked(sync: SyncRound) -> Iterator[SyncRow]:
    context = sync.context
    marks = Marks.of(context, sync.branch)
    marked = marks.closed_pulls(context.github)
    trunk = fetch_trunk(context, context.github)
    if marked:
        sync.require_history_with(trunk)
    landed = landings(context, marked, trunk)
    backports = sync.backports()
    pending: set[int] = set()  # on their way to the branch, so what needs them can wait
    for entry in backlog(context.mirror.repository, landed, sync.tip, trunk=trunk):
        issue = marked[entry.number]
        row = SyncRow("pick", issue.title, issue.html_url, RowState.WAITING)
        branch = backport.branch_for(context, PickRequest(entry.number, sync.branch))
        with writes.on_branch(context, branch):
            row = _settled(sync, sync.ours.get(branch), backports, entry, row) or _pick_if_allowed(
                sync, entry, row, marks.put_by(context.github, issue), trunk, pending
            )
        if row.state in (RowState.WAITING, RowState.OPEN, RowState.CONFLICTED):
            pending.add(entry.number)
        yield row


def _settled(
    sync: SyncRound,
    own: Pull | None,
    backports: ExistingBackports,
    entry: BacklogEntry,
    row: SyncRow,
) -> SyncRow | None:
    """The row, if there is nothing to try."""
    context = sync.context
    superseded = own is not None and backport.is_superseded(context, own, entry.commits[-1:])
    if own and own.merged_at and superseded:
        own = None
    pull = own or backports.carrying(entry.commits[-1])
    row = replace(row, pull=pull.number if pull else None)
    if entry.standing == BacklogStatus.THERE:
        return replace(
            row, state=RowState.PICKED, pull=row.pull if pull and pull.merged_at else None
        )
    if entry.standing != BacklogStatus.MISSING:
        evidence = context.github.repo.commit_url(entry.evidence or sync.tip)
        _warn(sync, pull, evidence)
        return replace(row, state=RowState.REVERTED, why=entry.standing.value, evidence=evidence)
    if own and sync.may_update(own) and (superseded or record_of(context, own) is None):
        return None  # out of date, or interrupted
    if pull and superseded:
        return sync.standing(replace(row, why="superseded"), pull)
    if pull:
        _warn(sync, pull, None)
        return sync.standing(row, pull)
    commits = tuple(context.mirror.repository.commits(entry.commits))
    if theirs := backports.by_hand(Landing(commits, PullRef(None, entry.number)), row.subject):
        return replace(row, state=RowState.OPEN, pull=theirs.number)
    obstacle = sync.obstacle()
    return replace(row, why=obstacle) if obstacle else None


def _warn(sync: SyncRound, pull: Pull | None, revert: str | None) -> None:
    """Say on an open pick that its change was reverted, and take that back once it isn't."""
    context, purpose = sync.context, backport.REVERTED_SINCE
    if pull is None or pull.state != "open" or sync.only_plan:
        return
    if revert:
        writes.comment(
            context, pull.number, purpose, render("sync/reverted_since", evidence=revert)
        )
    elif comments.find(context.github, pull.number, purpose):
        writes.comment(context, pull.number, purpose, render("picking/landed_again"))


def _pick_if_allowed(
    sync: SyncRound,
    entry: BacklogEntry,
    row: SyncRow,
    marked_by: list[str],
    trunk: str,
    pending: set[int],
) -> SyncRow:
    """People with triage access can set labels too, but may not start work."""
    asker = next(filter(sync.can_write, marked_by), None)
    if asker is None:
        return replace(row, state=RowState.DECLINED, why="no-access", details=tuple(marked_by))
    context, order = sync.context, PickRequest(entry.number, sync.branch, asked_by=asker)
    pull = pulls.get(context.github, entry.number)
    source = PickSource.of_pull(
        context, SourcePull(context.github.repo, None, pull, trunk, entry.commits)
    )
    try:
        attempt = backport.try_pick(context, order, source)
    except Unmergeable as crash:
        return row.failed(crash)
    if attempt.pick.commit is None:  # the branch or trunk moved since the backlog was read
        there = attempt.pick.outcome == PickOutcome.ALREADY_THERE
        return replace(row, state=RowState.PICKED if there else RowState.REVERTED)
    existing = next((each for each in sync.opened if each.head.ref == attempt.branch), None)
    if (
        attempt.missing
        and not existing
        and pending.issuperset(each.number for each in attempt.missing)
    ):
        return replace(row, why="needs", details=tuple(each.url for each in attempt.missing))
    if not existing and (twin := sync.backports().containing(source.landing)):
        return replace(row, state=RowState.OPEN, pull=twin.number)
    if not backport.can_publish(context, attempt):
        return replace(row, state=RowState.CONFLICTED, details=attempt.pick.conflicts)
    if not existing and (obstacle := sync.obstacle(bool(attempt.pick.conflicts))):
        return sync.without_place(row, obstacle, attempt.pick.conflicts)
    publish = partial(publish_and_watch, context, attempt, existing)
    return sync.open(row, attempt.branch, attempt.pick.conflicts, publish)
