"""Pick the marked pull requests that the branch lacks, in trunk's order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bot.comments.render import render
from bot.evidence.landings import Source, fetch_trunk
from bot.flows.backports import backport
from bot.flows.backports.existing import Rivals
from bot.flows.backports.pick_request import Order
from bot.flows.backports.repick import publish_and_watch
from bot.flows.backports.sync.marked import Marks, landings
from bot.flows.backports.sync.round import Round
from bot.git.merge import Unmergeable
from bot.github import comments, pulls
from bot.github.model import Issue, Pull
from bot.jobs import writes
from bot.jobs.proposals import record_of
from bot.picking.pick import Outcome
from bot.picking.sync.backlog import Entry, Standing, backlog
from bot.picking.sync.rows import Row, State


def pick_marked(sync: Round) -> Iterator[Row]:
    context = sync.context
    marks = Marks.of(context, sync.branch)
    marked = marks.closed_pulls(context.github)
    trunk = fetch_trunk(context, context.github)
    landed = landings(context, marked, trunk)
    rivals = sync.rivals()
    pending: set[int] = set()  # on their way to the branch, so what needs them can wait
    for entry in backlog(context.mirror.repository, landed, sync.tip, trunk=trunk):
        issue = marked[entry.number]
        row = Row("pick", issue.title, issue.html_url, State.WAITING)
        branch = backport.branch_for(context, Order(entry.number, sync.branch))
        with writes.on_branch(context, branch):
            row = (
                _settled(sync, sync.ours.get(branch), rivals, entry, row)
                or _unmarked(sync, marks, issue, row)
                or _pick(sync, entry, row, trunk, pending)
            )
        if row.state in (State.WAITING, State.OPEN, State.CONFLICTED):
            pending.add(entry.number)
        yield row


def _settled(sync: Round, own: Pull | None, rivals: Rivals, entry: Entry, row: Row) -> Row | None:
    """The row, if there is nothing to try."""
    context = sync.context
    superseded = own is not None and backport.is_superseded(context, own, entry.commits)
    if own and own.merged_at and superseded:
        own = None
    pull = own or rivals.carrying(entry.commits[-1])
    row = replace(row, pull=pull.number if pull else None)
    if entry.standing == Standing.THERE:
        return replace(row, state=State.PICKED, pull=row.pull if pull and pull.merged_at else None)
    if entry.standing != Standing.MISSING:
        evidence = context.github.repo.commit_url(entry.evidence or sync.tip)
        _warn(sync, pull, evidence)
        return replace(row, state=State.REVERTED, why=entry.standing.value, evidence=evidence)
    if own and sync.may_update(own) and (superseded or record_of(context, own) is None):
        return None  # out of date, or interrupted
    if pull and superseded:
        return sync.standing(replace(row, why="superseded"), pull)
    if pull:
        _warn(sync, pull, None)
        return sync.standing(row, pull)
    if theirs := rivals.by_hand(context.github.name, entry.number, row.subject):
        return replace(row, state=State.OPEN, pull=theirs.number)
    obstacle = sync.obstacle()
    return replace(row, why=obstacle) if obstacle else None


def _warn(sync: Round, pull: Pull | None, revert: str | None) -> None:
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


def _unmarked(sync: Round, marks: Marks, issue: Issue, row: Row) -> Row | None:
    """People with triage access can set labels too, but may not start work."""
    setters = marks.put_by(sync.context.github, issue)
    if any(map(sync.can_write, setters)):
        return None
    return replace(row, state=State.DECLINED, why="no-access", details=tuple(setters))


def _pick(sync: Round, entry: Entry, row: Row, trunk: str, pending: set[int]) -> Row:
    context, order = sync.context, Order(entry.number, sync.branch)
    pull = pulls.get(context.github, entry.number)
    source = Source(context.github.repo, None, pull, trunk, entry.commits)
    try:
        trial = backport.try_pick(context, order, source)
    except Unmergeable as crash:
        return row.failed(crash)
    if trial.pick.commit is None:  # the branch or trunk moved since the backlog was read
        there = trial.pick.outcome == Outcome.ALREADY_THERE
        return replace(row, state=State.PICKED if there else State.REVERTED)
    existing = next((each for each in sync.opened if each.head.ref == trial.branch), None)
    if trial.missing and not existing and pending.issuperset(each.number for each in trial.missing):
        return replace(row, why="needs", details=tuple(each.url for each in trial.missing))
    if not backport.can_publish(context, trial):
        return replace(row, state=State.CONFLICTED, details=trial.pick.conflicts)
    publish = partial(publish_and_watch, context, trial, existing)
    return sync.open(row, trial.branch, trial.pick.conflicts, publish)
