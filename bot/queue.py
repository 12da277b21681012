"""Jobs as a queue holds them, whichever queue that is."""

import hashlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Protocol, Self

from croniter import croniter


@dataclass(frozen=True)
class Ticket:
    """A job as it is stored. It can gain no field: an older worker may be the one to take it."""

    id: str  # a second ticket with this id is dropped
    name: str
    payload: dict[str, Any]
    lane: str
    key: str  # of the tickets in a lane that share a key, one runs at a time
    priority: int = 1  # among those, the lowest goes first
    attempt: int = 1
    failure: str | None = None  # once set, all that is left is to tell someone

    @property
    def job_id(self) -> str:
        """The same at every attempt."""
        return self.id.partition("#")[0]

    def put_back(self, why: str) -> Self:
        """The same attempt under a new id, which is the same however often this one runs."""
        link = hashlib.sha256(self.id.encode()).hexdigest()[:16]
        return replace(self, id=f"{self.job_id}#{why}-{link}")

    def due_at(self, moment: float) -> Self:
        """A schedule's ticket, for one of its times."""
        return replace(self, id=f"{self.id}@{datetime.fromtimestamp(moment, UTC).isoformat()}")


@dataclass(frozen=True)
class Schedule:
    cron: str  # in UTC
    ticket: Ticket  # its id names the schedule

    @property
    def name(self) -> str:
        return f"{self.ticket.id} at {self.cron}"

    def last_due(self, now: float) -> float:
        moment = datetime.fromtimestamp(now, UTC)
        return float(croniter(self.cron, moment, second_at_beginning=True).get_prev(float))


class Queue(Protocol):
    def put(self, ticket: Ticket, delay: float = 0) -> None: ...
