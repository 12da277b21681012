"""What else changes when a cherry-pick's pull request opens."""

import logging

from bot.comments.render import render
from bot.flows.backports.pick_request import PickRequest
from bot.flows.backports.source import PickSource
from bot.github import issues, pulls
from bot.github.model import Pull
from bot.github.refusals import Refused
from bot.jobs import writes
from bot.jobs.job import Context
from bot.picking import naming

log = logging.getLogger(__name__)


def announce(context: Context, order: PickRequest, source: PickSource, pull: Pull) -> None:
    for step in (_note_in_source, _assign, _copy_labels, _copy_reviewers, _tell_tracker):
        try:
            step(context, order, source, pull)
        except Refused as refusal:  # a full body or a locked tracker takes nothing from the pick
            log.warning("%s: %s", context.cause, refusal)


def _note_in_source(context: Context, order: PickRequest, source: PickSource, pull: Pull) -> None:
    if source.upstream or not source.pull:
        return
    note = render("picking/note", target=order.target, pull=pull)
    with writes.lock(context, f"the body of #{order.number}"):
        body = pulls.get(context.github, order.number).body  # afresh: a person may have edited it
        if note not in map(str.strip, body.splitlines()):
            pulls.edit(context.github, order.number, body=f"{body}\n\n{note}" if body else note)


def _assign(context: Context, order: PickRequest, source: PickSource, pull: Pull) -> None:
    people = dict.fromkeys(filter(None, [*source.authors, order.asked_by]))
    pulls.assign(context.github, pull.number, people)


def _copy_labels(context: Context, order: PickRequest, source: PickSource, pull: Pull) -> None:
    policy = context.policy
    marks = (label for branch in policy.sync.values() for label in branch.labels)
    names = (label.name for label in (source.pull.labels if source.pull else ()))
    wanted, template = policy.cherry_pick.copy_labels, policy.cherry_pick.label
    pulls.add_labels(
        context.github, pull.number, naming.labels_to_copy(names, wanted, template, marks)
    )


def _copy_reviewers(context: Context, order: PickRequest, source: PickSource, pull: Pull) -> None:
    if context.policy.cherry_pick.copy_reviewers and source.pull and not source.upstream:
        reviewers = pulls.reviewers(context.github, order.number)
        pulls.request_reviews(context.github, pull.number, reviewers)


def _tell_tracker(context: Context, order: PickRequest, source: PickSource, pull: Pull) -> None:
    if not context.policy.cherry_pick.pytorchbot:
        return
    trackers = issues.search(context.github, labels="release tracker", state="open")
    tracker = next((t for t in trackers if naming.tracks_release(t.title, order.target)), None)
    if tracker:
        entry = render("picking/tracker", order=order, source=source, pull=pull)
        writes.comment(context, tracker.number, f"tracker/{pull.number}", entry)
