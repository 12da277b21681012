"""When a branch moves, the picks that conflicted with it may have become clean."""

from dataclasses import replace

from bot.comments.render import render
from bot.flows.backports import backport
from bot.flows.backports.deleted import is_release
from bot.flows.backports.landed import ReviewLanded
from bot.flows.backports.pick_request import PickRequest
from bot.flows.backports.source import source_of
from bot.github import pulls
from bot.github.model import Pull
from bot.jobs import proposals, writes
from bot.jobs.job import Context, Job, OnThread, Unasked
from bot.store import unopened
from bot.store.proposals import ProposalRecord, get, onto, save


def publish_and_watch(
    context: Context, attempt: backport.PickAttempt, existing: Pull | None
) -> Pull:
    pull = backport.publish(context, attempt, existing)
    if attempt.pick.conflicts:  # the target may have moved before there was a record to find
        context.enqueue(PickAgain(repo=context.github.name, number=pull.number))
    return pull


class BranchMoved(Job):
    name = "branch-moved"
    branch: str

    @property
    def key(self) -> str:
        return f"moved {self.branch}"

    def try_at_once(self, context: Context) -> bool:
        return not is_release(context, self.branch)

    def run(self, context: Context) -> None:
        records = onto(context.database, self.repo, self.branch)
        for record in (each for each in records if each.order):
            context.enqueue(PickAgain(repo=self.repo, number=record.number))
        lacks = unopened.onto(context.database, self.repo, self.branch)
        if lacks or self.branch in context.policy.sync or any(each.landing for each in records):
            context.enqueue(ReviewLanded(repo=self.repo, branch=self.branch))


class PickAgain(OnThread, Unasked):
    name = "pick-again"

    def run(self, context: Context) -> None:
        record = get(context.database, self.repo, self.number)
        if record is None or record.order is None:
            return
        order = PickRequest(**record.order)
        if context.policy.is_frozen(order.target):
            return
        pull = pulls.get(context.github, self.number)
        with writes.on_branch(context, pull.head.ref):
            if proposals.record_of(context, pull) == record:  # or a request has just redone it
                self._pick(context, record, order, pull)

    def _pick(
        self, context: Context, record: ProposalRecord, order: PickRequest, pull: Pull
    ) -> None:
        if pull.state != "open" or not proposals.is_untouched(context, pull):
            save(context.database, self.repo, replace(record, order=None))
            return
        source = source_of(context, order)
        if not source.commits:
            return
        attempt = replace(backport.try_pick(context, order, source), branch=pull.head.ref)
        if attempt.pick.commit is None:
            self._say(context, "picking/overtaken", attempt)
            save(context.database, self.repo, replace(record, order=None))
        elif backport.basis_of(context, attempt) != record.basis:
            if not attempt.pick.conflicts:  # said first, as publishing is what ends the retries
                self._say(context, "picking/now_clean", attempt)
            backport.publish(context, attempt, pull)

    def _say(self, context: Context, template: str, attempt: backport.PickAttempt) -> None:
        text = render(template, attempt=attempt, repo=context.github.repo)
        writes.comment(context, self.number, "picked-again", text)
