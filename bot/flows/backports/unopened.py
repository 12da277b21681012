"""A conflict with no pull request: the release page lists it until someone picks it by hand."""

import time

from bot.flows.backports.backport import Trial
from bot.github.model import Pull
from bot.history.branch import History
from bot.jobs.job import Context
from bot.store import unopened
from bot.store.unopened import Unopened

_DAY = 86_400


def note_unopened(context: Context, trial: Trial, opened: Pull | None) -> None:
    database, repo, target = context.database, context.github.name, trial.order.target
    url, title = trial.source.pull.html_url, trial.source.pull.title.replace("\0", "")
    if trial.pick.conflicts and not opened:
        landing, conflicts = trial.source.commits[-1], list(trial.pick.conflicts)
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
    commit = repository.commit(pick.landing)
    return History(repository, tip, [commit]).holder(commit) is not None
