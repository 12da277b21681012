"""Keeps what the dashboard says of release branches true, by reading pull requests afresh.

A webhook may come late, twice or out of order, so it is believed only of an opening and a merge,
which come first and last. An hourly round makes up for those that never come.
"""

import time
from collections.abc import Iterable
from dataclasses import replace

from bot.config.file import Config
from bot.evidence.landings import fetch_source
from bot.flows.backports.landed import CheckMerged, ReviewLanded
from bot.flows.backports.markers import unresolved
from bot.flows.backports.told_state import as_it_says
from bot.flows.backports.unopened import forget_settled
from bot.github import pulls
from bot.github.model import Pull
from bot.jobs import proposals
from bot.jobs.job import Context, Job, OnThread
from bot.picking.targets import choose_targets
from bot.store import pull_states, waiting_picks
from bot.store.pull_states import PullState
from bot.store.reports.releases import release_records

_MOST_IN_A_ROUND = 200  # of the 5,000 calls that GitHub allows an hour
_LANDS_WITHIN = 600  # seconds: a merge bot may close first, and push afterwards


class NotePullState(OnThread):
    name = "note-pull-state"
    # Its branch and commit tell a pull request that Sheriff has opened, but has yet to record.
    head: tuple[str, str] | None = None
    told: PullState | None = None  # as it was opened or merged

    @property
    def priority(self) -> int:
        return 2  # after the command or the merge that the same event brings

    def run(self, context: Context) -> None:
        is_ours = self.head and proposals.pushed_for(context, *self.head)
        database, repo, number = context.database, self.repo, self.number
        records = release_records(database, repo)
        if not (is_ours or number in records.numbers):
            return
        last = pull_states.get(database, repo, number)
        if last and last.has_merged and number in records.proposals:
            return  # only its branch has more to tell
        is_told = self.told and not waiting_picks.on(database, repo, number)
        state = self.told if self.told and is_told else _state_of(context, number)
        if state.state == "landed" or not (is_told and last):
            pull_states.save(database, repo, state)
        if state.state == "landed" and number in records.proposals:
            if records.proposals[number].conflicts and not is_told:  # as a merge bot lands it
                context.enqueue(CheckMerged(repo=repo, branch=state.base, number=number))
            context.enqueue(ReviewLanded(repo=repo, branch=state.base))


class RefreshPullStates(Job):
    name = "refresh-pull-states"

    @classmethod
    def schedules(cls, config: Config) -> Iterable[tuple[str, Job]]:
        return [("41 * * * *", cls(repo=repo)) for repo in config.repositories]

    @property
    def key(self) -> str:
        return self.name

    def run(self, context: Context) -> None:
        if context.policy.dry_run:  # its pull requests are imagined, and no page shows them
            return
        known = pull_states.by_number(context.database, self.repo)
        stored = release_records(context.database, self.repo)
        backports = [known[number] for number in stored.proposals.keys() & known.keys()]
        waiting = {number for number, _ in stored.waiting}
        named = stored.numbers - (_unchanged(context, backports) - waiting)
        due = [number for number in named if number not in known or _may_change(known[number])]
        due.sort(key=lambda number: (known[number].seen_at if number in known else 0, -number))
        for number in due[:_MOST_IN_A_ROUND]:
            context.enqueue(NotePullState(repo=self.repo, number=number))
        for branch in {each.base for each in backports}:
            context.enqueue(ReviewLanded(repo=self.repo, branch=branch))
        forget_settled(context)


def _unchanged(context: Context, backports: Iterable[PullState]) -> set[int]:
    """One call lists a hundred. Trunk has too many for that to pay."""
    were_open = {pull.number: pull for pull in backports if pull.state == "open"}
    bases = {pull.base for pull in were_open.values()}
    return {
        pull.number
        for base in bases and bases - {context.github.repo.default_branch}
        for pull in pulls.into(context.github, base, state="open")
        if (last := were_open.get(pull.number))
        and as_it_says(pull) == replace(last, seen_at=0, markers=None, is_needless=False)
    }


def _may_change(pull: PullState) -> bool:
    just_closed = pull.seen_at < (pull.closed_at or 0) + _LANDS_WITHIN
    return pull.state == "open" or (pull.state == "closed" and just_closed)


def _state_of(context: Context, number: int) -> PullState:
    pull = pulls.get(context.github, number)
    found = as_it_says(pull)
    if found.state == "closed" and fetch_source(context, number).commits:
        found = replace(found, state="landed")
    return replace(
        found,
        seen_at=time.time(),
        markers=_markers(context, pull) if found.state == "open" else None,
        targets={} if found.state == "closed" else _targets(context, pull),
    )


def _markers(context: Context, pull: Pull) -> list[str] | None:
    record = proposals.record_of(context, pull)
    if not (record and record.conflicts) or proposals.is_untouched(context, pull):
        return None
    last = pull_states.get(context.database, context.github.name, pull.number)
    if last and last.head == pull.head.sha and last.markers is not None:
        return last.markers
    found = unresolved(context, pull)
    return [*(marker.path for marker in found[0]), *found[1]] if found else None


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
