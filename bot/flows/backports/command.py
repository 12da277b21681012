"""A request for a cherry-pick, to its reply."""

from contextlib import nullcontext
from dataclasses import replace

from bot.commands.cherry_pick import CherryPick
from bot.comments.render import render
from bot.errors import BadInput
from bot.evidence.landings import SourcePull, fetch_source, upstream_pull
from bot.flows.backports import backport
from bot.flows.backports.existing import ExistingBackports, by_another_route
from bot.flows.backports.pick_request import PickRequest
from bot.flows.backports.repick import publish_and_watch
from bot.flows.backports.unopened import note_unopened
from bot.github import pulls
from bot.github.api import NotFound
from bot.github.model import Pull
from bot.history.branch import BranchHistory
from bot.jobs import proposals, writes
from bot.jobs.asked import Asked
from bot.jobs.job import Context
from bot.picking.targets import Target, choose_targets
from bot.store import waiting_picks

BY_LABEL = "label/"  # how the purpose of a reply to a label starts


def cherry_pick(context: Context, asked: Asked, command: CherryPick) -> None:
    # Named for the request, so that a later job for it knows the pushes as its own.
    context = replace(context, cause=f"{asked.purpose}/{asked.number}")
    source = _source(context, asked, command)
    allowed = context.policy.cherry_pick.targets
    targets = choose_targets(command.onto, context.mirror.branches(), allowed, source.pull.base.ref)
    if source.commits:
        # Labels can be put on hundreds of pull requests at once, and the sync knows them too.
        may_queue = asked.purpose.startswith(BY_LABEL) and source.is_for_trunk
        paragraphs = [_paragraph(context, command, source, each, may_queue) for each in targets]
        asked.reply(context, render("picking/reply", paragraphs=paragraphs))
        waiting_picks.forget(context.database, context.github.name, asked.number, asked.purpose)
    else:
        _wait_for_merge(context, asked, command, source, targets)


def _source(context: Context, asked: Asked, command: CherryPick) -> SourcePull:
    if not (command.source or asked.on_pull):
        raise BadInput(
            "This is an issue, so name the pull request to pick: `!cherry-pick URL --onto BRANCH`."
        )
    upstream, number = (
        upstream_pull(context, command.source) if command.source else (None, asked.number)
    )
    try:
        return fetch_source(context, number, upstream)
    except NotFound as error:
        raise BadInput(
            f"Sheriff can't see a pull request `{upstream or ''}#{number}`. Check the address."
        ) from error


def _wait_for_merge(
    context: Context, asked: Asked, command: CherryPick, source: SourcePull, targets: list[Target]
) -> None:
    if source.pull.merged_at:
        raise BadInput(
            f"What `{source.name}` merged is no longer on `{source.pull.base.ref}` or on trunk. "
            "Pick the pull request that brought it to trunk."
        )
    if source.name != f"#{asked.number}":
        raise BadInput(f"`{source.name}` has not landed. Please ask again once it has.")
    if not all(target.problem for target in targets):
        request = {"asked": asked.model_dump(), "command": command.model_dump()}
        waiting_picks.remember(
            context.database, context.github.name, asked.number, asked.purpose, request
        )
    asked.reply(context, render("picking/waiting", targets=targets, pull=source.pull))


def _paragraph(
    context: Context, command: CherryPick, source: SourcePull, target: Target, may_queue: bool
) -> str:
    if target.problem:
        return render("commands/failed", reason=target.problem)
    options = command.model_dump(exclude={"source", "onto"})
    order = PickRequest(source.pull.number, target.name, source.upstream, **options)
    try:
        with (
            writes.on_branch(context, backport.branch_for(context, order)),
            writes.on_landing(context, source.commits[-1], order.target),
        ):
            return _pick_onto(context, order, source, may_queue)
    except BadInput as problem:
        return render("picking/failed", target=target.name, reason=problem)


def _pick_onto(context: Context, order: PickRequest, source: SourcePull, may_queue: bool) -> str:
    earlier = next(
        iter(pulls.from_branch(context.github, backport.branch_for(context, order))), None
    )
    open_pull = earlier if earlier and earlier.state == "open" else None
    if open_pull and not _may_redo(context, order, source, open_pull):
        superseded = backport.is_superseded(context, open_pull, source.commits)
        return _existing(order, open_pull, "superseded" if superseded else "")
    if context.policy.is_frozen(order.target) and not order.force:
        raise BadInput("The branch is frozen. To pick anyway, ask with `--force`.")
    attempt = backport.try_pick(context, order, source)
    if open_pull or order.force or not attempt.pick.commit:
        return _result(context, attempt, open_pull)
    if earlier and _stands(context, earlier, attempt):
        return _existing(order, earlier)
    return _open_another(context, attempt, _places(context, order.target) if may_queue else None)


def _open_another(context: Context, attempt: backport.PickAttempt, places: int | None) -> str:
    target = attempt.order.target
    with nullcontext() if places is None else writes.on_places(context, target):
        others = pulls.into(context.github, target, state="open")
        if rival := _rival(context, attempt, others):
            return _existing(attempt.order, rival, "rival")
        count = sum(pull.author == context.github.login for pull in others)
        if places is not None and count >= places:
            return render("picking/queued", target=target, count=count)
        return _result(context, attempt, None)


def _result(context: Context, attempt: backport.PickAttempt, open_pull: Pull | None) -> str:
    publishable = backport.can_publish(context, attempt)
    pull = publish_and_watch(context, attempt, open_pull) if publishable else None
    note_unopened(context, attempt, pull)
    return render("picking/result", attempt=attempt, pull=pull, repo=context.github.repo)


def _existing(order: PickRequest, pull: Pull, why: str = "") -> str:
    return render("picking/existing", order=order, pull=pull, why=why)


def _may_redo(context: Context, order: PickRequest, source: SourcePull, pull: Pull) -> bool:
    """Nobody has touched it, and it was interrupted, is out of date, or lacks its prerequisites."""
    cause = proposals.pushed_for(context, pull.head.ref, pull.head.sha)
    if cause is None or pull.base.ref != order.target:
        return False
    record = proposals.record_of(context, pull)
    if record is None or cause == context.cause:
        return True
    needs_more = order.with_prerequisites and bool(record.conflicts)
    return needs_more or backport.is_superseded(context, pull, source.commits)


def _stands(context: Context, earlier: Pull, attempt: backport.PickAttempt) -> bool:
    """A person closed it, or merged it in a shape that git no longer knows for the same change."""
    if not earlier.merged_at:
        return True
    repository = context.mirror.repository
    merged = repository.find(earlier.merge_commit_sha or "")
    if not merged or backport.is_superseded(context, earlier, attempt.source.commits):
        return False
    commit = repository.commit(merged)
    return BranchHistory(repository, attempt.onto, [commit]).holder(commit) is not None


def _rival(context: Context, attempt: backport.PickAttempt, others: list[Pull]) -> Pull | None:
    source, target, landing = attempt.source, attempt.order.target, attempt.source.commits[-1]
    routed = by_another_route(context, landing, target, attempt.branch)
    if routed and routed.state == "open":
        return routed
    backports = ExistingBackports(context, target, others)
    by_hand = backports.by_hand(source.repo.full_name, source.pull.number, source.pull.title)
    return backports.carrying(landing) or by_hand


def _places(context: Context, target: str) -> int | None:
    """A limit only where a schedule will come back for what has to wait."""
    settings = context.policy.sync.get(target)
    return settings.max_open_prs if settings and settings.schedule else None
