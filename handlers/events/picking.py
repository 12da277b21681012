from collections.abc import Iterator

from bot.config.policy import Policy
from bot.flows.backports.landed import CheckMerged
from bot.flows.backports.markers import CheckMarkers
from bot.flows.backports.repick import BranchMoved
from bot.flows.backports.sync.run import FillPlace
from bot.flows.backports.triggers import PickByLabel, PickWaiting
from bot.history.messages import resolved_pull
from bot.jobs.job import Job
from bot.picking.naming import target_of_label
from handlers.events.payloads import PullEvent, PushEvent
from handlers.events.router import on


@on(PullEvent, "labeled", "unlabeled")
def read_label(event: PullEvent, policy: Policy) -> Iterator[Job]:
    label = event.label.name if event.label else ""
    if target := target_of_label(policy.cherry_pick.label, label):
        by = event.sender if event.action == "labeled" else ""
        yield PickByLabel(
            repo=event.repo, number=event.pull.number, label=label, target=target, by=by
        )


@on(PullEvent, "closed")
def pick_on_merge(event: PullEvent, policy: Policy) -> Iterator[Job]:
    yield PickWaiting(repo=event.repo, number=event.pull.number)


@on(PullEvent, "closed")
def follow_a_backport(event: PullEvent, policy: Policy) -> Iterator[Job]:
    pull, branch = event.pull, event.pull.base.ref
    if pull.merged_at and policy.may_be_backport(pull.head.ref, branch):
        yield CheckMerged(repo=event.repo, branch=branch, number=pull.number)
    if branch in policy.sync:
        yield FillPlace(repo=event.repo, branch=branch)


@on(PushEvent)
def pick_on_a_merge_bots_push(event: PushEvent, policy: Policy) -> Iterator[Job]:
    """The bot may have closed the pull request before it pushed."""
    if event.branch == event.trunk:
        for pull in filter(None, (resolved_pull(commit.message) for commit in event.commits)):
            yield PickWaiting(repo=event.repo, number=pull.number)


@on(PushEvent)
def pick_conflicts_again(event: PushEvent, policy: Policy) -> Iterator[Job]:
    if event.branch and not event.deleted:
        yield BranchMoved(repo=event.repo, branch=event.branch)


@on(PullEvent, "synchronize")
def look_for_markers(event: PullEvent, policy: Policy) -> Iterator[Job]:
    if not event.pull.from_fork:
        yield CheckMarkers(repo=event.repo, number=event.pull.number)
