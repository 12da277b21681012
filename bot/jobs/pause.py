"""The check that sets unasked jobs aside during a pause. Each looks afresh at `!resume`."""

import time

from bot.jobs.job import Context, Job
from bot.store import pauses


def held_back(context: Context, job: Job) -> bool:
    """Set the job aside if a pause covers it."""
    database, repo = context.database, job.repo
    if not (job.unasked and pauses.get(database, repo)):
        return False
    ticket = job.ticket("held")
    pauses.hold(database, repo, pauses.Held(ticket.id, job.name, ticket.payload, time.time()))
    if pause := pauses.get(database, repo):
        job.say_paused(context, pause)
        return True
    pauses.release(database, repo, ticket.id)  # `!resume` came in between, and may have missed it
    return False
