"""Keeps what the dashboard says of release branches true, by reading pull requests afresh.

A webhook says only which one to read, so it may come late, twice or out of order. An hourly round
makes up for those that never come.
"""

import time
from collections.abc import Iterable

from bot.config.file import Config
from bot.flows import proposals
from bot.flows.job import Context, Job, OnThread
from bot.flows.picking.source import fetch_source
from bot.github import pulls
from bot.github.model import Pull
from bot.picking.markers import leftover_markers
from bot.picking.targets import choose_targets
from bot.store import pull_states, waiting_picks
from bot.store.pull_states import PullState
from bot.store.reports.releases import ledger

_MOST_IN_A_ROUND = 200  # of the 5,000 calls that GitHub allows an hour
_LANDS_WITHIN = 600  # seconds: a merge bot may close first, and push afterwards


class NotePullState(OnThread):
    name = "note-pull-state"
    # Its branch and commit tell a pull request that Sheriff has opened, but has yet to record.
    head: tuple[str, str] | None = None

    @property
    def priority(self) -> int:
        return 2  # after the command or the merge that the same event brings

    def run(self, context: Context) -> None:
        is_ours = self.head and proposals.pushed_for(context, *self.head)
        if is_ours or self.number in ledger(context.database, self.repo).numbers:
            pull_states.save(context.database, self.repo, _state_of(context, self.number))


class RefreshPullStates(Job):
    name = "refresh-pull-states"

    @classmethod
    def schedules(cls, config: Config) -> Iterable[tuple[str, Job]]:
        return [("41 * * * *", cls(repo=repo)) for repo in config.repositories]

    @property
    def key(self) -> str:
        return self.name

    def run(self, context: Context) -> None:
        known = pull_states.by_number(context.database, self.repo)
        named = ledger(context.database, self.repo).numbers
        due = [number for number in named if number not in known or _may_change(known[number])]
        due.sort(key=lambda number: (known[number].seen_at if number in known else 0, -number))
        for number in due[:_MOST_IN_A_ROUND]:
            context.enqueue(NotePullState(repo=self.repo, number=number))


def _may_change(pull: PullState) -> bool:
    just_closed = pull.seen_at < (pull.closed_at or 0) + _LANDS_WITHIN
    return pull.state == "open" or (pull.state == "closed" and just_closed)


def _state_of(context: Context, number: int) -> PullState:
    pull = pulls.get(context.github, number)
    is_open = pull.state == "open"
    landed = not is_open and (pull.merged_at or fetch_source(context, number).commits)
    return PullState(
        number=number,
        title=pull.title.replace("\0", ""),
        base=pull.base.ref,
        branch=pull.head.ref,
        head=pull.head.sha,
        state="open" if is_open else "landed" if landed else "closed",
        closed_at=pull.closed_at.timestamp() if pull.closed_at else None,
        seen_at=time.time(),
        markers=_markers(context, pull) if is_open else None,
        targets=_targets(context, pull) if is_open or landed else {},
    )


def _markers(context: Context, pull: Pull) -> list[str] | None:
    record = proposals.record_of(context, pull)
    if not (record and record.conflicts) or proposals.is_untouched(context, pull):
        return None
    last = pull_states.get(context.database, context.github.name, pull.number)
    if last and last.head == pull.head.sha and last.markers is not None:
        return last.markers
    mirror = context.mirror
    base, head = mirror.fetch_branch(pull.base.ref), mirror.fetch_commit(pull.head.sha)
    if not (base and head):
        return None
    return [marker.path for marker in leftover_markers(mirror.repository, base, head)]


def _targets(context: Context, pull: Pull) -> dict[str, list[str]]:
    """A request is stored as it was typed, with its globs and its slips."""
    requests = waiting_picks.on(context.database, context.github.name, pull.number)
    branches = context.mirror.branches() if requests else {}
    allowed = context.policy.cherry_pick.targets
    return {
        purpose: [
            target.name
            for target in choose_targets(asked["command"]["onto"], branches, allowed, pull.base.ref)
            if not target.problem
        ]
        for purpose, asked in requests.items()
    }
