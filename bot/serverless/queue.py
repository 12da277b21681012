"""The queue of one process."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from bot.queue import Ticket


@dataclass(frozen=True)
class QueuedJob:
    due: float
    ticket: Ticket


class MemoryQueue:
    """A job stays in it until it is `done`, so a run that dies leaves it to the next."""

    def __init__(self, jobs: Iterable[QueuedJob] = ()) -> None:
        self._jobs = {job.ticket.id: job for job in jobs}
        self._ids = set(self._jobs)

    @property
    def jobs(self) -> list[QueuedJob]:
        """In the order in which they fall due."""
        return sorted(self._jobs.values(), key=lambda job: job.due)

    def put(self, ticket: Ticket, delay: float = 0) -> None:
        if ticket.id not in self._ids:
            self._ids.add(ticket.id)
            self._jobs[ticket.id] = QueuedJob(time.time() + delay, ticket)

    def done(self, ticket: Ticket) -> None:
        del self._jobs[ticket.id]
