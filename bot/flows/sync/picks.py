"""Pick the marked pull requests that the branch lacks, in trunk's order."""

from collections.abc import Iterator
from dataclasses import replace

from bot.comments.render import render
from bot.flows.picking import backport
from bot.flows.picking.order import Order
from bot.flows.picking.repick import publish_and_watch
from bot.flows.picking.source import Source, fetch_trunk
from bot.flows.sync.marked import Marks, landings
from bot.flows.sync.round import Round
from bot.github import comments, pulls
from bot.github.model import Issue
from bot.picking.pick import Outcome
from bot.picking.sync.backlog import Entry, Standing, backlog
from bot.picking.sync.rows import Row, State


def pick_marked(sync: Round) -> Iterator[Row]:
    context = sync.context
    marks = Marks.of(context, sync.branch)
    marked = marks.closed_pulls(context.github)
    trunk = fetch_trunk(context, context.github)
    landed = landings(context, marked, trunk)
    pending: set[int] = set()  # on their way to the branch, so what needs them can wait
    for entry in backlog(context.mirror.repository, landed, sync.tip, trunk=trunk):
        issue = marked[entry.number]
        row = Row("pick", issue.title, issue.html_url, State.WAITING)
        row = (
            _settled(sync, entry, row)
            or _unmarked(sync, marks, issue, row)
            or _pick(sync, entry, row, trunk, pending)
        )
        if row.state in (State.WAITING, State.OPEN, State.CONFLICTED):
            pending.add(entry.number)
        yield row


def _settled(sync: Round, entry: Entry, row: Row) -> Row | None:
    """The row, if there is nothing to try."""
    pull = sync.ours.get(backport.branch_for(sync.context, Order(entry.number, sync.branch)))
    row = replace(row, pull=pull.number if pull else None)
    if entry.standing == Standing.THERE:
        return replace(row, state=State.PICKED)
    if entry.standing != Standing.MISSING:
        evidence = sync.context.github.repo.commit_url(entry.evidence or sync.tip)
        if pull and pull.state == "open" and not sync.only_plan:
            warning = render("sync/reverted_since", evidence=evidence)
            comments.put(sync.context.github, pull.number, "reverted-since", warning)
        return replace(row, state=State.REVERTED, why=entry.standing.value, evidence=evidence)
    if pull:
        return None if sync.is_interrupted(pull) else sync.standing(row, pull)
    obstacle = sync.obstacle()
    return replace(row, why=obstacle) if obstacle else None


def _unmarked(sync: Round, marks: Marks, issue: Issue, row: Row) -> Row | None:
    """People with triage access can set labels too, but may not start work."""
    github = sync.context.github
    setters = marks.put_by(github, issue)
    if any(map(github.can_write, setters)):
        return None
    return replace(row, state=State.DECLINED, why="no-access", details=tuple(setters))


def _pick(sync: Round, entry: Entry, row: Row, trunk: str, pending: set[int]) -> Row:
    context, order = sync.context, Order(entry.number, sync.branch)
    pull = pulls.get(context.github, entry.number)
    trial = backport.try_pick(
        context, order, Source(context.github.repo, None, pull, trunk, entry.commits)
    )
    if trial.pick.commit is None:  # the branch or trunk moved since the backlog was read
        there = trial.pick.outcome == Outcome.ALREADY_THERE
        return replace(row, state=State.PICKED if there else State.REVERTED)
    existing = sync.ours.get(trial.branch)
    if trial.missing and not existing and pending.issuperset(each.number for each in trial.missing):
        return replace(row, why="needs", details=tuple(each.url for each in trial.missing))
    if not backport.can_publish(context, trial):
        return replace(row, state=State.CONFLICTED, details=trial.pick.conflicts)
    return sync.open(row, trial.pick.conflicts, lambda: publish_and_watch(context, trial, existing))
