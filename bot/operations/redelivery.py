"""GitHub sends each webhook once. Sheriff finds those that it missed, and asks for them again."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from bot.errors import BadInput, RateLimited, TryLater, Wait
from bot.github import deliveries
from bot.github.api import Api
from bot.github.deliveries import Attempt
from bot.github.refusals import Refused
from bot.operations import server_log
from bot.store import chores, locks, missed
from bot.store.database import Database
from bot.store.missed import Missed

_LOOK, _SEARCH = "catch up", "search for missed deliveries"  # the last try, and the last success
_SECONDS_BETWEEN_LOOKS = 30
_FIRST_LOOK = 3600  # enough for an upgrade; a new database must not replay days of commands
_LONGEST_ATTEMPT = 60  # it is dated by its start, but listed only after its end
_LISTED_LATE = 600  # on a bad day
_ASKED_AT_ONCE = 40  # GitHub allows 80 writes a minute
_STEPS_ASIDE = 120
_LONGEST_PAUSE = 3600
_MOST_TIMES = 80  # which spans the three days that GitHub keeps a delivery
_HOPELESS = (400, 413)  # the same body would be refused again
_FROM_PEOPLE = ("issue_comment", "pull_request", "push", "merge_group")

log = logging.getLogger(__name__)


def catch_up_if_due(database: Database, app: Callable[[], Api], now: float) -> None:
    """Every worker calls this often, and one of them looks.

    It is no scheduled job, since it must go on while the queue is backed up.
    """
    with suppress(Wait), locks.held(database, _LOOK, patience=0):
        if now < (chores.last_done(database, _LOOK) or 0) + _SECONDS_BETWEEN_LOOKS:
            return
        chores.note_done(database, _LOOK, now)
        try:
            catch_up(database, app(), now)
        except (BadInput, TryLater) as trouble:
            log.warning("Could not catch up: %s", trouble)
            if isinstance(trouble, Wait):
                chores.note_done(database, _LOOK, now + trouble.seconds)


def catch_up(database: Database, app: Api, now: float) -> None:
    """Asking twice does no harm: a delivery's jobs are stored once."""
    last_search = chores.last_done(database, _SEARCH)
    if last_search is None:  # noted at once, since GitHub may be down for hours
        chores.note_done(database, _SEARCH, last_search := now - _FIRST_LOOK)
    failures = chain(
        deliveries.errors_since(app, last_search - _LISTED_LATE),
        deliveries.failed_since(app, last_search - _LONGEST_ATTEMPT),
    )
    while page := list(islice(failures, 100)):
        _note(database, page)
    chores.note_done(database, _SEARCH, now)
    for delivery in missed.due(database, now, _ASKED_AT_ONCE):
        with server_log.about(delivery=delivery.guid):
            _ask(database, app, delivery, now)


def after_failure(known: Missed | None, attempt: Attempt) -> Missed | None:
    """What to remember of a failed attempt, if it is news."""
    if attempt.status_code in _HOPELESS or (known and known.attempt >= attempt.id):
        return None
    failed_at = attempt.delivered_at.timestamp()
    if known is None:
        return Missed(attempt.guid, attempt.id, _urgency(attempt), failed_at)
    # The web process may still be down, or its secret wrong.
    due = failed_at + min(15 * 2**known.times_asked, _LONGEST_PAUSE)
    return replace(known, attempt=attempt.id, due=due if known.times_asked < _MOST_TIMES else None)


def _urgency(attempt: Attempt) -> int:
    """CI sends thousands, of which those that announce a start matter least."""
    if attempt.event in _FROM_PEOPLE:
        return 0
    return 1 if attempt.action in (None, "completed") else 2


def _note(database: Database, attempts: list[Attempt]) -> None:
    known = missed.known(database, [attempt.guid for attempt in attempts])
    for attempt in attempts:
        if news := after_failure(known.get(attempt.guid), attempt):
            known[news.guid] = news
            missed.save(database, news)


def _ask(database: Database, app: Api, delivery: Missed, now: float) -> None:
    try:
        with suppress(Refused):  # it has expired
            deliveries.send_again(app, delivery.attempt)
            log.info("Asked GitHub to deliver this again")
    except TryLater as trouble:
        if not isinstance(trouble, RateLimited):  # or it might hold up the rest for days
            missed.save(database, replace(delivery, due=now + _STEPS_ASIDE))
        raise
    missed.save(database, replace(delivery, times_asked=delivery.times_asked + 1, due=None))
