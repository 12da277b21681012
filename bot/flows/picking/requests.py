"""A request for a cherry-pick, to its reply."""

from dataclasses import replace

from bot.commands.cherry_pick import CherryPick
from bot.comments.render import render
from bot.errors import BadInput
from bot.flows import proposals
from bot.flows.commands import Asked, answers
from bot.flows.job import Context
from bot.flows.picking import backport
from bot.flows.picking.order import Order
from bot.flows.picking.repick import publish_and_watch
from bot.flows.picking.source import Source, fetch_source, upstream_pull
from bot.github import pulls
from bot.github.api import NotFound
from bot.github.model import Pull
from bot.picking.history import History
from bot.picking.targets import Target, choose_targets
from bot.store import waiting_picks


@answers(CherryPick)
def cherry_pick(context: Context, asked: Asked, command: CherryPick) -> None:
    # Named for the request, so that a later job for it knows the pushes as its own.
    context = replace(context, cause=f"{asked.purpose}/{asked.number}")
    source = _source(context, asked, command)
    allowed = context.policy.cherry_pick.targets
    targets = choose_targets(command.onto, context.mirror.branches(), allowed, source.pull.base.ref)
    if source.commits:
        paragraphs = [_paragraph(context, command, source, target) for target in targets]
        asked.reply(context, render("picking/reply", paragraphs=paragraphs))
        waiting_picks.forget(context.database, context.github.name, asked.number, asked.purpose)
    else:
        _wait_for_merge(context, asked, command, source, targets)


def _source(context: Context, asked: Asked, command: CherryPick) -> Source:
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
    context: Context, asked: Asked, command: CherryPick, source: Source, targets: list[Target]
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


def _paragraph(context: Context, command: CherryPick, source: Source, target: Target) -> str:
    if target.problem:
        return render("commands/failed", reason=target.problem)
    options = command.model_dump(exclude={"source", "onto"})
    order = Order(source.pull.number, target.name, source.upstream, **options)
    try:
        return _pick_onto(context, order, source)
    except BadInput as problem:
        return render("picking/failed", target=target.name, reason=problem)


def _pick_onto(context: Context, order: Order, source: Source) -> str:
    branch = backport.branch_for(context, order)
    earlier = next(iter(pulls.from_branch(context.github, branch)), None)
    open_pull = earlier if earlier and earlier.state == "open" else None
    if open_pull and not _may_redo(context, order, open_pull):
        return render("picking/existing", order=order, pull=open_pull)
    if context.policy.is_frozen(order.target) and not order.force:
        raise BadInput("The branch is frozen. To pick anyway, ask with `--force`.")
    trial = backport.try_pick(context, order, source)
    if earlier and not order.force and trial.pick.commit and _stands(context, earlier, trial.onto):
        return render("picking/existing", order=order, pull=earlier)
    pull = (
        publish_and_watch(context, trial, open_pull)
        if backport.can_publish(context, trial)
        else None
    )
    return render("picking/result", trial=trial, pull=pull, repo=context.github.repo)


def _may_redo(context: Context, order: Order, pull: Pull) -> bool:
    """This very request was interrupted, or it brings the prerequisites that a conflict needs."""
    cause = proposals.pushed_for(context, pull.head.ref, pull.head.sha)
    if cause in (None, context.cause):
        return cause is not None
    record = proposals.record_of(context, pull)
    return record is None or (order.with_prerequisites and bool(record.conflicts))


def _stands(context: Context, earlier: Pull, onto: str) -> bool:
    """A person closed it, or merged it in a shape that git no longer knows for the same change."""
    if earlier.state == "open":
        return False
    repository = context.mirror.repository
    merged = earlier.merged_at and repository.find(earlier.merge_commit_sha or "")
    if not merged:
        return not earlier.merged_at
    commit = repository.commit(merged)
    return History(repository, onto, [commit]).holder(commit) is not None
