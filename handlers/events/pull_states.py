"""The events after which a pull request on the dashboard's release page may stand otherwise."""

from collections.abc import Iterator

from bot.commands.lines import command_lines
from bot.config.policy import Policy
from bot.flows.backports.deleted import NoteDeletedBranches
from bot.flows.backports.pull_states import NotePullState
from bot.flows.backports.told_state import as_it_says
from bot.jobs.job import Job
from bot.picking.naming import target_of_label
from handlers.events.payloads import (
    CommentEvent,
    PullEvent,
    PushEvent,
    ReviewCommentEvent,
    ReviewEvent,
)
from handlers.events.router import on


@on(PullEvent, "opened", "synchronize", "edited", "closed", "reopened")
def note_change(event: PullEvent, policy: Policy) -> Iterator[Job]:
    pull = event.pull
    for_release = policy.may_be_backport(pull.head.ref, pull.base.ref)
    # A pick may be waiting for any pull request. A merge ends the wait by itself.
    is_merge = event.action == "closed" and pull.merged_at
    moves_a_wait = event.action in ("closed", "reopened") and not is_merge
    if for_release or moves_a_wait:
        told = as_it_says(pull) if event.action == "opened" or is_merge else None
        head = pull.head.ref, pull.head.sha
        yield NotePullState(repo=event.repo, number=pull.number, head=head, told=told)


@on(PullEvent, "labeled")
def note_wait_by_label(event: PullEvent, policy: Policy) -> Iterator[Job]:
    label = event.label.name if event.label else ""
    if target_of_label(policy.cherry_pick.label, label) and not event.pull.merged_at:
        yield NotePullState(repo=event.repo, number=event.pull.number)


@on(CommentEvent, "created")
@on(ReviewCommentEvent, "created")
@on(ReviewEvent, "submitted")
def note_wait_by_comment(event: CommentEvent, policy: Policy) -> Iterator[Job]:
    if event.issue.is_pull and event.issue.state == "open":
        lines = command_lines(event.comment.body, pytorchbot=policy.cherry_pick.pytorchbot)
        if any("pick" in line.lower() for line in lines):
            yield NotePullState(repo=event.repo, number=event.issue.number)


@on(PushEvent)
def note_deleted_branch(event: PushEvent, policy: Policy) -> Iterator[Job]:
    if event.branch and (event.created or event.deleted):
        yield NoteDeletedBranches(repo=event.repo, branch=event.branch)
