"""A sync from start to end: on its schedule, on `!sync`, or from the command line."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from difflib import get_close_matches
from typing import Self

from bot.commands.sync import Sync
from bot.comments.render import render
from bot.config.file import Config
from bot.config.policy import Policy
from bot.errors import BadInput
from bot.flows.backports import places
from bot.flows.backports.sync.fork import carry_patches, follow_upstream
from bot.flows.backports.sync.picks import pick_marked
from bot.flows.backports.sync.reverts import carry_reverts
from bot.flows.backports.sync.round import SyncRound
from bot.github import issues
from bot.jobs import writes
from bot.jobs.asked import Asked
from bot.jobs.job import Context, Job, Unasked
from bot.picking.sync.rows import Chore, RowState, SyncRow
from bot.store import syncs

# In this order they get the free places: taking a known fault out matters most.
_CHORES: dict[Chore, Callable[[SyncRound], Iterator[SyncRow]]] = {
    "revert": carry_reverts,
    "merge": follow_upstream,
    "carry": carry_patches,
    "pick": pick_marked,
}
_WAITS = ("full", "drafts-full", "needs")  # for one of the open pull requests to go


@dataclass(frozen=True)
class SyncReport:
    branch: str
    rows: list[SyncRow]
    text: str  # the tracking issue's
    url: str | None = None  # likewise; none in a dry run


def dry_run(context: Context, branch: str) -> SyncReport:
    rows = _rows(SyncRound.begin(context, branch, only_plan=True))
    return SyncReport(branch, rows, _text(context, branch, rows, first=False))


def sync_branch(context: Context, branch: str, scheduled: bool = False) -> SyncReport:
    """The first scheduled run only publishes its plan, even if it is interrupted and repeated."""
    with _holding(context, branch):
        last = syncs.last(context.database, context.github.name, branch)
        planned_by = (last and last.planned_by) or (context.cause if scheduled else None)
        try:
            sync = SyncRound.begin(context, branch, only_plan=planned_by == context.cause)
        except BadInput as problem:
            context.note_refusal(problem)
            return _report_failure(context, branch, str(problem))
        rows = _rows(sync)
        if not sync.only_plan:
            places.note_waiting(context, branch, any(row.why in _WAITS for row in rows))
        return _report(context, branch, rows, planned_by)


def _holding(context: Context, branch: str) -> AbstractContextManager[None]:
    """The tracking issue, and the branches that only a sync makes. The command line has no key."""
    return writes.lock(context, f"the sync of {branch}")


def _report_failure(context: Context, branch: str, reason: str) -> SyncReport:
    """What the last run found stays on show. A run that saw nothing does not count as the plan."""
    last = syncs.last(context.database, context.github.name, branch)
    known = [SyncRow(**row) for row in last.rows if row["subject"]] if last else []
    planned_by = last.planned_by if last else None
    return _report(context, branch, [_failure("pick", reason), *known], planned_by)


def _report(
    context: Context, branch: str, rows: list[SyncRow], planned_by: str | None
) -> SyncReport:
    database, repo = context.database, context.github.name
    last = syncs.last(database, repo, branch)
    text = _text(context, branch, rows, first=planned_by == context.cause)
    title, last_seen = f"Sync of {branch}", last.issue if last else None
    issue = issues.put(context.github, f"sync/{branch}", title, text, last_seen)
    syncs.save(
        database, repo, branch, syncs.LastSync(issue.number, planned_by, [*map(asdict, rows)])
    )
    return SyncReport(branch, rows, text, issue.html_url)


def _rows(sync: SyncRound) -> list[SyncRow]:
    rows: list[SyncRow] = []
    for chore, do in _CHORES.items():
        try:
            rows.extend(do(sync))
        except BadInput as problem:
            sync.context.note_refusal(problem)
            rows.append(_failure(chore, problem))
    rows = list(dict.fromkeys(row if row.subject else replace(row, chore="pick") for row in rows))
    reverts = {row.pull for row in rows if row.chore == "revert" and row.pull}
    rows = [row for row in rows if row.chore == "revert" or row.pull not in reverts]
    # These take places too: picks that were asked for, and what is no longer needed.
    shown = {row.pull for row in rows}
    for pull in (each for each in sync.opened if each.number not in shown):
        row = SyncRow("pick", pull.title, pull.html_url, RowState.OPEN, why="unlisted")
        rows.append(sync.standing(row, pull))
    return rows


def _failure(chore: Chore, problem: object) -> SyncRow:
    return SyncRow(chore, "", "", RowState.FAILED).failed(problem)


def _text(context: Context, branch: str, rows: list[SyncRow], first: bool) -> str:
    settings = context.policy.sync[branch]
    return render("sync/tracking", branch=branch, settings=settings, rows=rows, first=first)


def branches_named(policy: Policy, branch: str | None) -> list[str]:
    """With no name, every branch that is set up for it."""
    chosen = [name for name in policy.sync if branch is None or name.lower() == branch.lower()]
    if chosen:
        return chosen
    nearest = get_close_matches(branch or "", policy.sync, n=1)
    remedy = (
        f"Did you mean `{nearest[0]}`?"
        if nearest
        else "List it under `sync` in Sheriff's settings."
    )
    raise BadInput(
        f"{f'`{branch}` is not' if branch else 'No branch is'} set up for sync. {remedy}"
    )


class SyncBranches(Job):
    name = "sync"
    branches: tuple[str, ...]
    asked: Asked | None = None  # nobody did, if the schedule fired it

    @classmethod
    def schedules(cls, config: Config) -> Iterable[tuple[str, Self]]:
        for repo, policy in config.repositories.items():
            for branch, settings in policy.sync.items():
                if settings.schedule:
                    yield settings.schedule, cls(repo=repo, branches=(branch,))

    @property
    def key(self) -> str:
        return "sync"

    @property
    def unasked(self) -> bool:
        return self.asked is None

    def run(self, context: Context) -> None:
        reports = [sync_branch(context, each, self.unasked) for each in self._still_listed(context)]
        if self.asked:
            self.asked.reply(context, render("sync/reply", reports=reports))

    def give_up(self, context: Context, reason: str) -> None:
        if self.asked:
            self.asked.refuse(context, reason)
        else:
            for branch in self._still_listed(context):
                with _holding(context, branch):
                    _report_failure(context, branch, reason)

    def _still_listed(self, context: Context) -> list[str]:
        return [branch for branch in self.branches if branch in context.policy.sync]


class FillPlace(Unasked):
    """A pull request into the branch has merged or closed, so what waits for it may go on."""

    name = "fill-place"
    branch: str

    @property
    def key(self) -> str:
        return "sync"

    def run(self, context: Context) -> None:
        if self.branch in context.policy.sync and places.is_anything_waiting(context, self.branch):
            sync_branch(context, self.branch)


def sync_now(context: Context, asked: Asked, command: Sync) -> None:
    branches = tuple(branches_named(context.policy, command.branch))
    context.enqueue(SyncBranches(repo=context.github.name, branches=branches, asked=asked))
