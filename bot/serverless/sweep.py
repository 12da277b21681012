"""The scheduled run: the events whose own runs were dropped, and the schedules that are due."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import takewhile

from bot.commands.lines import command_lines
from bot.config import override
from bot.diagnosis.bot_comments import is_one_of
from bot.flows.overrides.reading import find_override
from bot.github import comments, issues
from bot.github.actions import WorkflowRun
from bot.github.model import Comment, Pull
from bot.github.refusals import NotFound
from bot.history.messages import reversal
from bot.jobs.job import Context
from bot.picking.naming import target_of_label
from bot.serverless.deliveries import Delivery, Json
from bot.serverless.invocation import Invocation
from bot.serverless.state import LONGEST_SWEEP
from bot.store import chores, pauses, proposals, waiting_picks

_FIRST_SWEEP = 86_400
_OVERLAP = 600  # GitHub's lists lag, and its clock is not ours
_LONGEST_RUN = 86_400


def missed(invocation: Invocation, workflow_file: str | None) -> list[Delivery]:
    """Since the last sweep, oldest first within each kind."""
    sweep = _since_last(invocation, workflow_file)
    return [*sweep.comments(), *sweep.pulls(), *sweep.runs(), *sweep.reverts(), *sweep.branches()]


def missed_on_pulls(invocation: Invocation, workflow_file: str | None) -> list[Delivery]:
    """Few of a pull request's own events can start a run that has a write token."""
    return list(_since_last(invocation, workflow_file).pulls())


def _since_last(invocation: Invocation, workflow_file: str | None) -> "_Sweep":
    context, now, last = invocation.context("sweep"), time.time(), invocation.swept_at
    since = max(last - _OVERLAP, now - LONGEST_SWEEP) if last else now - _FIRST_SWEEP
    # What was said before Sheriff came was meant for someone else, and in a dry run as a trial.
    since = max(since, _adopted_at(context, workflow_file), _went_live_at(context, since))
    return _Sweep(context, since, invocation.handled, is_first=last is None)


def start_schedules(invocation: Invocation, fired_by: str | None, cause: str) -> None:
    """Each whose time has come since it last ran, or whose own cron line fired this run."""
    database, now = invocation.dispatcher.database, time.time()
    for schedule in invocation.dispatcher.schedules():
        last = chores.last_done(database, schedule.name)
        if last is None or last < schedule.last_due(now) or schedule.cron == fired_by:
            invocation.queue.put(replace(schedule.ticket, id=f"{schedule.ticket.id}@{cause}"))
            chores.note_done(database, schedule.name, now)
    pauses.prune(database, invocation.repo, now - 7 * 86_400)


def _adopted_at(context: Context, workflow_file: str | None) -> float:
    with suppress(NotFound):
        if workflow_file:
            return _seconds(context.github.get(f"/actions/workflows/{workflow_file}")["created_at"])
    return 0


def _went_live_at(context: Context, since: float) -> float:
    """When a dry run last ended, if that was since then. It leaves no record of its own."""
    github = context.github
    for commit in github.pages("/commits", path=override.FOLDER, since=_stamp(since)):
        before = commit["parents"] and find_override(github, commit["parents"][0]["sha"])
        if before and override.is_dry(before.content) and not context.policy.dry_run:
            return _seconds(commit["commit"]["committer"]["date"]) + 1
    return 0


@dataclass(frozen=True)
class _Sweep:
    context: Context
    since: float
    handled: Mapping[str, float]
    is_first: bool

    def comments(self) -> Iterator[Delivery]:
        github = self.context.github
        listed = list(github.pages("/issues/comments", since=_stamp(self.since), sort="created"))
        said = list(map(Comment.model_validate, listed))
        # With no record to go by, as after the state was deleted, a reply is one.
        ours = [each.body for each in said if each.author == github.login and self.is_first]
        for raw, comment in sorted(zip(listed, said, strict=True), key=lambda pair: pair[1].id):
            is_new = f"comment-{comment.id}" not in self.handled
            if not (
                is_new and _seconds(raw["created_at"]) >= self.since and self._may_ask(comment)
            ):
                continue
            if not any(body.endswith(comments.marker(f"reply/{comment.id}/0")) for body in ours):
                with suppress(NotFound):
                    issue = github.get(f"/issues/{raw['issue_url'].rpartition('/')[2]}")
                    yield self._delivery("issue_comment", "created", comment=raw, issue=issue)

    def pulls(self) -> Iterator[Delivery]:
        listed = self.context.github.pages("/pulls", state="all", sort="updated", direction="desc")
        changed = takewhile(lambda raw: _seconds(raw["updated_at"]) >= self.since, listed)
        database, repo = self.context.database, self.context.github.name
        for raw in reversed(list(changed)):
            pull = Pull.model_validate(raw)
            yield from self._labels(pull, raw)
            if pull.closed_at and (at := pull.closed_at.timestamp()) >= self.since:
                closed = self._delivery("pull_request", "closed", pull_request=raw)
                # A merge bot may have pushed only after it closed the pull request.
                waits = waiting_picks.on(database, repo, pull.number)
                yield from [closed] if waits else self._unless_handled(closed, at)
            elif proposals.get(database, repo, pull.number):
                pushed = self._delivery("pull_request", "synchronize", pull_request=raw)
                yield from self._unless_handled(pushed)

    def runs(self) -> Iterator[Delivery]:
        github, begun = self.context.github, f">={_stamp(self.since - _LONGEST_RUN)}"
        for event in ("push", "pull_request", "pull_request_target"):
            wanted = {"event": event, "status": "completed", "created": begun}
            for raw in reversed(list(github.pages("/actions/runs", "workflow_runs", **wanted))):
                is_ci = not WorkflowRun.model_validate(raw).is_sheriffs
                if is_ci and _seconds(raw["updated_at"]) >= self.since:
                    ended = self._delivery("workflow_run", "completed", workflow_run=raw)
                    yield from self._unless_handled(ended)

    def reverts(self) -> Iterator[Delivery]:
        github = self.context.github
        for each in github.pages("/commits", since=_stamp(self.since)):
            if reversal(message := each["commit"]["message"]):
                commits = [{"id": each["sha"], "message": message}]
                pushed = self._push(github.repo.default_branch, each["sha"], commits)
                yield from self._unless_handled(pushed)

    def branches(self) -> Iterator[Delivery]:
        """A push to a release branch starts no run: its own copy of the workflow would decide."""
        context = self.context
        watched = proposals.targets(context.database, context.github.name) | {*context.policy.sync}
        watched.discard(context.github.repo.default_branch)
        tips = context.mirror.branches() if watched else {}
        for name in sorted(watched & tips.keys()):
            yield from self._unless_handled(self._push(name, tips[name], []))

    def _push(self, branch: str, tip: str, commits: list[Json]) -> Delivery:
        moved = {"ref": f"refs/heads/{branch}", "before": "", "after": tip, "commits": commits}
        return self._delivery("push", None, **moved)

    def _may_ask(self, comment: Comment) -> bool:
        policy = self.context.policy
        is_bot = is_one_of(comment.author, (*policy.reverts.accounts, *policy.merge_bots))
        return is_bot or bool(command_lines(comment.body, policy.cherry_pick.pytorchbot))

    def _labels(self, pull: Pull, raw: Json) -> Iterator[Delivery]:
        template = self.context.policy.cherry_pick.label
        names = {each.name for each in pull.labels if target_of_label(template, each.name)}
        events = issues.events(self.context.github, pull.number) if names else []
        last = {each.label: each for each in events if each.event == "labeled"}
        for name in sorted(names & last.keys()):
            if (when := last[name].created_at) and when.timestamp() >= self.since:
                facts = {"label": {"name": name}, "sender": {"login": last[name].actor}}
                added = self._delivery("pull_request", "labeled", pull_request=raw, **facts)
                yield from self._unless_handled(added, when.timestamp())

    def _unless_handled(self, delivery: Delivery, happened_at: float = 0) -> Iterator[Delivery]:
        if self.handled.get(delivery.id, -1) < happened_at:
            yield delivery

    def _delivery(self, event: str, action: str | None, **parts: object) -> Delivery:
        repository = self.context.github.repo.model_dump()
        return Delivery(event, {"action": action, "repository": repository, **parts})


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def _stamp(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
