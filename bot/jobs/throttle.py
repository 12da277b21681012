"""A look that a burst of events shares."""

import time
from collections.abc import Callable

from bot.jobs.job import Context, Job
from bot.store import reviews


def schedule_once(
    context: Context, subject: str, look: Callable[[float], Job], after: float = 0
) -> None:
    """Enqueue `look(due)`, unless one is booked. That job must start with `reviews.begin`."""
    earliest, gap = time.time() + after, context.policy.diagnosis.update_seconds
    database, repo = context.database, context.github.name
    if reviews.booked_by(database, repo, subject, earliest) not in (None, context.cause):
        return  # as most are told, and without a write
    with context.atomically():  # a booking with no job would silence the events after it
        if due := reviews.book(database, repo, subject, context.cause, earliest, gap):
            context.enqueue(look(due), delay=max(due - time.time(), 0))
