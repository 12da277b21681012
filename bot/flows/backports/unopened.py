"""A pick that got no pull request: the release page lists it until its branch has the change."""

import time
from collections.abc import Sequence

from bot.flows.backports.backport import PickAttempt
from bot.flows.backports.source import PickSource
from bot.github.model import Pull
from bot.history.branch import status_on
from bot.history.summary import one_line
from bot.jobs.asked import Asked
from bot.jobs.job import Context
from bot.masking import masked
from bot.picking.pick import PickOutcome
from bot.store import pull_summaries, unopened
from bot.store.text import storable
from bot.store.unopened import Unopened, Why

_DAY = 86_400
_MOST_UNAUTHORISED = 3  # branches


def note_unopened(context: Context, attempt: PickAttempt, opened: Pull | None) -> None:
    source, target = attempt.source, attempt.order.target
    if opened:
        return
    if attempt.pick.conflicts:
        _save(context, source, target, "conflict", conflicts=attempt.pick.conflicts)
    elif attempt.pick.outcome == PickOutcome.REVERTED:
        reason = f"This change was reverted in `{(attempt.pick.evidence or '')[:7]}`."
        note_refused(context, source, target, reason)


def note_refused(
    context: Context, source: PickSource, target: str, reason: object, why: Why = "refused"
) -> None:
    context.note_refusal(reason)
    _save(context, source, target, why, str(reason))


def note_unauthorised(context: Context, asked: Asked, targets: Sequence[str], reason: str) -> None:
    """Of the pull request that it was asked on. Nothing more is read for someone with no access."""
    database, repo, number = context.database, context.github.name, asked.number
    known = pull_summaries.by_number(database, repo, [number]).get(number)
    url, title = context.github.repo.pull_url(number), known.title if known else f"#{number}"
    landing = (known and known.merged_as) or ""
    unopened.forget_untried(database, repo, url)
    taken = {each.target for each in unopened.of(database, repo) if each.url == url}
    for target in {*map(one_line, targets[:_MOST_UNAUTHORISED])} - taken if asked.on_pull else ():
        pick = Unopened(target, url, title, landing, [], time.time(), "not-tried", reason)
        unopened.save(database, repo, pick)


def forget_settled(context: Context, branch: str | None = None) -> None:
    """Those that their branch has seen to, and those that nobody has taken up."""
    oldest = time.time() - context.config.history_days * _DAY
    for pick in unopened.of(context.database, context.github.name):
        if pick.at < oldest or (branch in (None, pick.target) and _is_settled(context, pick)):
            unopened.forget(context.database, context.github.name, pick.target, pick.url)


def _save(
    context: Context,
    source: PickSource,
    target: str,
    why: Why,
    reason: str = "",
    conflicts: tuple[str, ...] = (),
) -> None:
    pick = Unopened(
        target=one_line(target),
        url=source.url,
        title=one_line(source.title),
        landing=source.landing.id if source.commits else "",
        conflicts=list(conflicts),
        at=time.time(),
        why=why,
        reason=storable(masked(reason, context.environment.secrets)),
    )
    unopened.save(context.database, context.github.name, pick)


def _is_settled(context: Context, pick: Unopened) -> bool:
    tip, repository = context.mirror.fetch_branch(pick.target), context.mirror.repository
    if tip is None:
        return pick.why != "not-tried"
    if not context.mirror.fetch_commit(pick.landing):
        return False
    is_held = status_on(repository, tip, [repository.commit(pick.landing)]).is_held
    return is_held != (pick.why == "still-shipped")
