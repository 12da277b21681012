"""A conflict with no pull request: the release page lists it until someone picks it by hand."""

import time

from bot.flows.backports.backport import PickAttempt
from bot.github.model import Pull
from bot.history.branch import status_on
from bot.jobs.job import Context
from bot.store import unopened
from bot.store.unopened import Unopened

_DAY = 86_400


def note_unopened(context: Context, attempt: PickAttempt, opened: Pull | None) -> None:
    database, repo, target = context.database, context.github.name, attempt.order.target
    url, title = attempt.source.url, attempt.source.title.replace("\0", "")
    if attempt.pick.conflicts and not opened:
        landing, conflicts = attempt.source.landing.id, list(attempt.pick.conflicts)
        unopened.save(database, repo, Unopened(target, url, title, landing, conflicts, time.time()))
    else:
        unopened.forget(database, repo, target, url)


def forget_settled(context: Context) -> None:
    """Those that their branch now holds, and those that nobody has taken up."""
    oldest = time.time() - context.config.history_days * _DAY
    for pick in unopened.of(context.database, context.github.name):
        if pick.at < oldest or _is_settled(context, pick):
            unopened.forget(context.database, context.github.name, pick.target, pick.url)


def _is_settled(context: Context, pick: Unopened) -> bool:
    tip, repository = context.mirror.fetch_branch(pick.target), context.mirror.repository
    if tip is None:
        return True
    if not context.mirror.fetch_commit(pick.landing):
        return False
    return status_on(repository, tip, [repository.commit(pick.landing)]).is_held
