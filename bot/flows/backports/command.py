"""A request for a cherry-pick, to its reply."""

from contextlib import nullcontext
from dataclasses import replace

from bot.commands.cherry_pick import CherryPick
from bot.comments.render import render
from bot.errors import BadInput
from bot.flows.backports import backport, places
from bot.flows.backports.existing import ExistingBackports, by_another_route
from bot.flows.backports.pick_request import PickRequest
from bot.flows.backports.repick import publish_and_watch
from bot.flows.backports.source import PickSource, pull_source, source_at
from bot.flows.backports.still_shipped import still_shipped, still_shipped_of_open
from bot.flows.backports.unopened import note_refused, note_unopened
from bot.github import pulls
from bot.github.model import Pull
from bot.history.branch import status_on
from bot.jobs import proposals, writes
from bot.jobs.asked import Asked
from bot.jobs.job import Context
from bot.picking.targets import Target, choose_targets
from bot.store import unopened, waiting_picks

BY_LABEL = "label/"  # how the purpose of a reply to a label starts


def cherry_pick(context: Context, asked: Asked, command: CherryPick) -> None:
    # Named for the request, so that a later job for it knows the pushes as its own.
    context = replace(context, cause=f"{asked.purpose}/{asked.number}")
    source = _source(context, asked, command)
    allowed = context.policy.cherry_pick.targets
    targets = choose_targets(command.onto, context.mirror.branches(), allowed, source.branch)
    database, repo = context.database, context.github.name
    unopened.forget_untried(database, repo, source.url)
    for target in (each for each in targets if each.problem):
        note_refused(context, source, target.name, target.problem, "not-tried")
    if source.commits:
        paragraphs = [_paragraph(context, asked, command, source, each) for each in targets]
    else:
        paragraphs = _wait_for_merge(context, asked, command, source, targets)
    text = render("picking/reply", paragraphs=paragraphs)
    reply = writes.comment(context, asked.number, asked.purpose, text)
    unopened.note_reply(database, repo, source.url, reply.html_url)
    if source.commits:
        waiting_picks.forget(database, repo, asked.number, asked.purpose)


def _source(context: Context, asked: Asked, command: CherryPick) -> PickSource:
    if command.source:
        return source_at(context, command.source)
    if asked.on_pull:
        return pull_source(context, asked.number)
    raise BadInput(
        "This is an issue, so name the pull request to pick: `!cherry-pick URL --onto BRANCH`."
    )


def _wait_for_merge(
    context: Context, asked: Asked, command: CherryPick, source: PickSource, targets: list[Target]
) -> list[str]:
    assert source.pull
    names = [target.name for target in targets if not target.problem]
    if source.pull.merged_at:
        reason = (
            f"What `{source.name}` merged is no longer on `{source.pull.base.ref}` or on trunk. "
            "Pick the pull request that brought it to trunk."
        )
        for name in names:
            note_refused(context, source, name, reason, "not-tried")
        raise BadInput(reason)
    shipped = still_shipped_of_open(context, source, names)
    if source.name != f"#{asked.number}":
        reason = f"`{source.name}` has not landed. Please ask again once it has."
        for name in names:
            note_refused(context, source, name, reason, "not-tried")
        return [render("commands/failed", reason=reason), *shipped]
    if names:
        request = {"asked": asked.model_dump(), "command": command.model_dump()}
        waiting_picks.remember(
            context.database, context.github.name, asked.number, asked.purpose, request
        )
        context.database.flush()
    return [*shipped, render("picking/waiting", targets=targets, pull=source.pull)]


def _paragraph(
    context: Context, asked: Asked, command: CherryPick, source: PickSource, target: Target
) -> str:
    if target.problem:
        return render("commands/failed", reason=target.problem)
    order = PickRequest(
        number=source.pull.number if source.pull else 0,
        commit=None if source.pull else source.commits[-1],
        target=target.name,
        upstream=source.upstream,
        asked_by=asked.by,
        **command.model_dump(exclude={"source", "onto"}),
    )
    # Labels can be put on hundreds of pull requests at once, and the sync knows them too.
    may_queue = asked.purpose.startswith(BY_LABEL) and source.is_for_trunk
    try:
        with (
            writes.on_branch(context, backport.branch_for(context, order)),
            writes.on_landing(context, source.landing.id, order.target),
        ):
            unopened.forget(context.database, context.github.name, target.name, source.url)
            return _pick_onto(context, order, source, may_queue)
    except BadInput as problem:
        note_refused(context, source, target.name, problem)
        return render("picking/failed", target=target.name, reason=problem)


def _pick_onto(context: Context, order: PickRequest, source: PickSource, may_queue: bool) -> str:
    earlier = next(
        iter(pulls.from_branch(context.github, backport.branch_for(context, order))), None
    )
    open_pull = earlier if earlier and earlier.state == "open" else None
    if open_pull and not _may_redo(context, order, source, open_pull):
        superseded = backport.is_superseded(context, open_pull, source.landing.ids)
        return _existing(order, open_pull, "superseded" if superseded else "")
    attempt = backport.try_pick(context, order, source)
    if missing := attempt.pick.missing_revert:
        reason = f"Trunk reverted it in `{missing.revert[:7]}`, and this branch still has it."
        note_refused(context, source, order.target, reason, "still-shipped")
        return still_shipped(context, source, order.target, missing)
    if context.policy.is_frozen(order.target) and not order.force:
        raise BadInput("The branch is frozen. To pick anyway, ask with `--force`.")
    if open_pull or order.force or not attempt.pick.commit:
        return _result(context, attempt, open_pull)
    if earlier and _stands(context, earlier, attempt):
        return _existing(order, earlier)
    settings = context.policy.sync.get(order.target)
    # A limit only where a schedule will come back for what has to wait.
    is_limited = may_queue and settings and settings.schedule
    limit = settings.places(bool(attempt.pick.conflicts)) if settings and is_limited else None
    return _open_another(context, attempt, limit)


def _open_another(context: Context, attempt: backport.PickAttempt, limit: int | None) -> str:
    target, conflicted = attempt.order.target, bool(attempt.pick.conflicts)
    with nullcontext() if limit is None else writes.on_places(context, target):
        others = pulls.into(context.github, target, state="open")
        if rival := _rival(context, attempt, others):
            return _existing(attempt.order, rival, "rival")
        if limit is not None and (count := places.taken(context, others, conflicted)) >= limit:
            places.join_queue(context, target)
            return render("picking/queued", target=target, count=count, conflicted=conflicted)
        return _result(context, attempt, None)


def _result(context: Context, attempt: backport.PickAttempt, open_pull: Pull | None) -> str:
    publishable = backport.can_publish(context, attempt)
    pull = publish_and_watch(context, attempt, open_pull) if publishable else None
    note_unopened(context, attempt, pull)
    return render("picking/result", attempt=attempt, pull=pull, repo=context.github.repo)


def _existing(order: PickRequest, pull: Pull, why: str = "") -> str:
    return render("picking/existing", order=order, pull=pull, why=why)


def _may_redo(context: Context, order: PickRequest, source: PickSource, pull: Pull) -> bool:
    """Nobody has touched it, and it was interrupted, is out of date, or lacks its prerequisites."""
    cause = proposals.pushed_for(context, pull.head.ref, pull.head.sha)
    if cause is None or pull.base.ref != order.target:
        return False
    record = proposals.record_of(context, pull)
    if record is None or cause == context.cause:
        return True
    needs_more = order.with_prerequisites and bool(record.conflicts)
    return needs_more or backport.is_superseded(context, pull, source.landing.ids)


def _stands(context: Context, earlier: Pull, attempt: backport.PickAttempt) -> bool:
    """A person closed it, or merged it in a shape that git no longer knows for the same change."""
    if not earlier.merged_at:
        return True
    merged = context.mirror.repository.commits(filter(None, [earlier.merge_commit_sha]))
    if not merged or backport.is_superseded(context, earlier, attempt.source.landing.ids):
        return False
    return status_on(context.mirror.repository, attempt.onto, merged).is_held


def _rival(context: Context, attempt: backport.PickAttempt, others: list[Pull]) -> Pull | None:
    source, target, landing = attempt.source, attempt.order.target, attempt.source.landing
    routed = by_another_route(context, landing.id, target, attempt.branch)
    if routed and routed.state == "open":
        return routed
    backports = ExistingBackports(context, target, others)
    named = backports.carrying(*landing.ids) or backports.by_hand(landing, source.title)
    return named or backports.containing(landing)
