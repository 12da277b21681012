"""A sync from start to end: on its schedule, on `!sync`, or from the command line."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from typing import Self

from bot.commands.sync import Sync
from bot.comments.render import render
from bot.config.file import Config
from bot.config.policy import Policy
from bot.errors import BadInput
from bot.flows.commands import Asked, answers
from bot.flows.job import Context, Job
from bot.flows.sync.fork import carry_patches, follow_upstream
from bot.flows.sync.picks import pick_marked
from bot.flows.sync.reverts import carry_reverts
from bot.flows.sync.round import Round
from bot.github import issues
from bot.picking.sync.rows import Chore, Row, State
from bot.store import syncs

# In this order they get the free places: taking a known fault out matters most.
_CHORES: dict[Chore, Callable[[Round], Iterator[Row]]] = {
    "revert": carry_reverts,
    "merge": follow_upstream,
    "carry": carry_patches,
    "pick": pick_marked,
}


@dataclass(frozen=True)
class Report:
    branch: str
    rows: list[Row]
    text: str  # the tracking issue's
    url: str | None = None  # likewise; none in a dry run


def dry_run(context: Context, branch: str) -> Report:
    rows = _rows(context, branch, only_plan=True)
    return Report(branch, rows, _text(context, branch, rows, first=False))


def sync_branch(context: Context, branch: str, scheduled: bool = False) -> Report:
    """The first scheduled run only publishes its plan, even if it is interrupted and repeated."""
    database, repo = context.database, context.github.name
    last = syncs.last(database, repo, branch)
    planned_by = (last and last.planned_by) or (context.cause if scheduled else None)
    first = planned_by == context.cause
    rows = _rows(context, branch, only_plan=first)
    text = _text(context, branch, rows, first)
    title, last_seen = f"Sync of {branch}", last.issue if last else None
    issue = issues.put(context.github, f"sync/{branch}", title, text, last_seen)
    syncs.save(
        database, repo, branch, syncs.LastSync(issue.number, planned_by, [*map(asdict, rows)])
    )
    return Report(branch, rows, text, issue.html_url)


def _rows(context: Context, branch: str, only_plan: bool) -> list[Row]:
    try:
        sync = Round.begin(context, branch, only_plan)
    except BadInput as problem:
        return [_failure("pick", problem)]
    rows: list[Row] = []
    for chore, do in _CHORES.items():
        try:
            rows.extend(do(sync))
        except BadInput as problem:
            rows.append(_failure(chore, problem))
    return rows


def _failure(chore: Chore, problem: BadInput) -> Row:
    return Row(chore, "", "", State.FAILED, details=(str(problem),))


def _text(context: Context, branch: str, rows: list[Row], first: bool) -> str:
    settings = context.policy.sync[branch]
    return render("sync/tracking", branch=branch, settings=settings, rows=rows, first=first)


def branches_named(policy: Policy, branch: str | None) -> list[str]:
    """With no name, every branch that is set up for it."""
    chosen = [name for name in policy.sync if branch is None or name.lower() == branch.lower()]
    if chosen:
        return chosen
    nearest = get_close_matches(branch or "", policy.sync, n=1)
    remedy = f"Did you mean `{nearest[0]}`?" if nearest else "List it under `sync` in config.yaml."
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
        return "sync"  # not one per branch: two of them may write to the same source's body

    @property
    def unasked(self) -> bool:
        return self.asked is None

    def run(self, context: Context) -> None:
        branches = [branch for branch in self.branches if branch in context.policy.sync]
        reports = [sync_branch(context, branch, self.asked is None) for branch in branches]
        if self.asked:
            self.asked.reply(context, render("sync/reply", reports=reports))

    def give_up(self, context: Context, reason: str) -> None:
        if self.asked:
            self.asked.refuse(context, reason)


@answers(Sync)
def sync_now(context: Context, asked: Asked, command: Sync) -> None:
    branches = tuple(branches_named(context.policy, command.branch))
    context.enqueue(SyncBranches(repo=context.github.name, branches=branches, asked=asked))
