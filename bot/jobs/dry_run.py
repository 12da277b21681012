"""A dry run is a second Sheriff, which sees the same GitHub but can't write to it.

Its jobs get a client and a mirror that withhold writes, tables of their own, and a queue that marks
their follow-ups. A job runs only in the kind of run that queued it, so no flow needs to know.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from bot.config.policy import Policy
from bot.git.dry import DryMirror
from bot.git.mirror import Mirror
from bot.github.credentials import Credentials
from bot.github.dry import DryGitHub
from bot.jobs.job import Context, Job
from bot.queue import Queue, Ticket
from bot.store import parked
from bot.store.database import Database
from bot.store.dry import dry_database, has_had_dry_run
from bot.store.stand_ins import DryRunStore

_MARK = "in_dry_run"  # in the payload, where a job's model passes over it
_UNDECIDED = "in_either_run"  # likewise
_AT_ONCE = 50  # parked jobs; the rest follow a second apart


class InEitherRun(Job):
    """Relies on nothing that one run has stored, so whichever is in force may take it."""


def ticket_for(job: Job, cause: str, policy: Policy | None) -> Ticket:
    """Its id is the same in both runs, so no delivery is answered by both."""
    ticket = job.ticket(cause)
    return _marked(ticket) if policy and policy.dry_run else ticket


def undecided(ticket: Ticket) -> Ticket:
    """For a repository whose own file is yet to be read, and may prove to ask for a dry run."""
    return ticket if _MARK in ticket.payload else _marked(ticket, _UNDECIDED)


def is_the_other_runs(ticket: Ticket, job: Job, policy: Policy) -> bool:
    in_either = isinstance(job, InEitherRun) or _UNDECIDED in ticket.payload
    return (_MARK in ticket.payload) != policy.dry_run and not in_either


def park(database: Database, repo: str, ticket: Ticket) -> None:
    """A real job can't be dropped: a reply, a check or a runner's place may hang on it."""
    parked.park(database, repo, asdict(ticket))


def dry_context(real: Context, credentials: Credentials) -> Context:
    database, repo = dry_database(real.database), real.github.name
    dry_store = DryRunStore(database, repo.lower(), real.cause)
    github, queue = DryGitHub(credentials, repo, dry_store), _DryQueue(real.queue)
    return _DryContext(
        real.environment,
        real.config,
        real.policy,
        github,
        database,
        queue,
        real.jobs,
        real.cause,
        dry_store,
    )


def wind_up(context: Context) -> None:
    """After any dry run: wake the real run's jobs, and leave nothing for a later one to trip on."""
    database, repo = context.database, context.github.name
    for place, stored in enumerate(parked.tickets(database, repo)):
        ticket = Ticket(**stored)
        context.queue.put(ticket.put_back("woken"), max(place - _AT_ONCE, 0))
        parked.release(database, repo, ticket.id)
    if has_had_dry_run(database):
        dry_database(database).forget(repo)


def _marked(ticket: Ticket, mark: str = _MARK) -> Ticket:
    return replace(ticket, payload=ticket.payload | {mark: True})


@dataclass(frozen=True)
class _DryContext(Context):
    dry_store: DryRunStore

    @cached_property
    def mirror(self) -> Mirror:
        real = super().mirror
        return DryMirror(real.folder, real.url, real.token, self.dry_store)

    def atomically(self) -> AbstractContextManager[object]:
        """The queue is not in its database. Only a worker runs its jobs, and tries them again."""
        return nullcontext()


@dataclass(frozen=True)
class _DryQueue:
    real: Queue

    def put(self, ticket: Ticket, delay: float = 0) -> None:
        """Under another id, as the real run may one day need the same follow-up."""
        self.real.put(_marked(replace(ticket, id=f"{ticket.id}-dry")), delay)
