"""One attempt at a job: waiting for its turn, and what follows if it fails."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace

from bot.config.environment import Environment
from bot.errors import BadInput, RateLimited, TryLater, Wait
from bot.flows.catalogue import JOBS
from bot.git.repository import GitFailed
from bot.github.effects import Effect
from bot.jobs import retries
from bot.jobs.job import Context, Job
from bot.queue import Queue, Ticket
from bot.store import locks, rate_limits
from bot.store.database import Database, is_unavailable
from bot.store.job_runs import State

_SECONDS_FOR_AN_UPGRADE = 60
_SECONDS_FOR_A_KEY = 10


@dataclass(frozen=True)
class AttemptOutcome:
    state: State
    reason: str = ""
    effects: Sequence[Effect] | None = None  # None if it did not run to its end

    def __str__(self) -> str:
        return f"{self.state}: {self.reason}" if self.reason else self.state


def read_job(ticket: Ticket) -> Job:
    if ticket.name not in JOBS:  # in the middle of an upgrade, say
        reason = f"This worker is too old to know the job `{ticket.name}`."
        raise TryLater(reason, _SECONDS_FOR_AN_UPGRADE)
    return JOBS[ticket.name].model_validate(ticket.payload)


def key_of(database: Database, ticket: Ticket, patience: float) -> AbstractContextManager[None]:
    return locks.held(database, f"{ticket.lane} {ticket.key}", patience)


@contextmanager
def turn(context: Context, ticket: Ticket, can_wait: bool = False) -> Iterator[None]:
    """The queue gives out each key once, but a worker that was given up for dead may wake."""
    # One that has waited before only looks, or a hung worker's keys would fill the lane.
    patience = 0 if "#wait-" in ticket.id else _SECONDS_FOR_A_KEY
    key = key_of(context.database, ticket, patience)
    with closing(context.github), _within_rate_limits(context, can_wait), key:
        try:
            yield
        except GitFailed:
            context.mirror.discard_if_damaged()
            raise


def after_failure(queue: Queue, ticket: Ticket, error: Exception) -> AttemptOutcome:
    """A retry is a new ticket with a delay, so that waiting holds no thread and no key."""
    job = ticket.job_id
    if is_unavailable(error):
        error = TryLater("Sheriff's database did not answer.")
    match retries.after(error, ticket.attempt, job, telling=bool(ticket.failure)):
        case retries.Retry(seconds, counts=False):
            queue.put(ticket.put_back("wait"), seconds)
            return AttemptOutcome("waiting", f"{error} It goes on in {seconds:.0f} s.")
        case retries.Retry(seconds):
            attempt, stage = ticket.attempt + 1, "tell" if ticket.failure else "try"
            queue.put(replace(ticket, id=f"{job}#{stage}-{attempt}", attempt=attempt), seconds)
            return AttemptOutcome(
                "retrying", f"{_described(error)} It is tried again in {seconds:.0f} s."
            )
        case retries.GiveUp(reason):
            if not ticket.failure:
                queue.put(replace(ticket, id=f"{job}#tell-1", attempt=1, failure=reason))
            return AttemptOutcome("refused" if isinstance(error, BadInput) else "failed", reason)


def account_of(environment: Environment, repo: str) -> str:
    """Whose allowance of calls it is. An App has one for each owner, and a machine account one."""
    return repo.partition("/")[0].lower() if environment.app_id else ""


@contextmanager
def _within_rate_limits(context: Context, can_wait: bool) -> Iterator[None]:
    account = account_of(context.environment, context.github.name)
    until, budget = rate_limits.standing(context.database, account)
    if (now := time.time()) < until:
        raise Wait("GitHub's rate limit was reached.", until - now)
    if can_wait and budget and budget.is_low(now):
        raise Wait(
            "The last of this hour's calls to GitHub are kept for commands.", budget.resets_at - now
        )
    try:
        yield
    except RateLimited as limit:
        limit.seconds = rate_limits.note(context.database, account, limit, time.time())
        raise
    finally:
        if (left := context.github.budget) and left != budget:
            rate_limits.note_budget(context.database, account, left)


def _described(error: Exception) -> str:
    expected = isinstance(error, TryLater)
    return (
        str(error) if expected else f"Sheriff hit an error of its own (`{type(error).__name__}`)."
    )
