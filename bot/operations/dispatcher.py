"""Queues jobs and performs them, in the same way with a server and without one."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache

from bot.config.environment import Environment
from bot.config.file import Config
from bot.config.policy import Policy
from bot.errors import BadInput, TryLater, Wait
from bot.flows.catalogue import JOBS
from bot.flows.overrides.in_force import config_in_force, policy_in_force
from bot.flows.overrides.jobs import RefreshOverride
from bot.github.client import GitHub
from bot.github.credentials import Credentials
from bot.jobs import dry_run
from bot.jobs.job import Context, Job
from bot.jobs.pause import held_back
from bot.operations.attempts import AttemptOutcome, after_failure, key_of, read_job, turn
from bot.operations.record import record_done, recorded
from bot.queue import Queue, Schedule, Ticket
from bot.store import overrides
from bot.store.database import Database

log = logging.getLogger(__name__)


@dataclass
class Dispatcher:
    environment: Environment
    config: Config
    credentials: Credentials
    database: Database
    queue: Queue
    _read: set[str] = field(default_factory=set, init=False)  # whose own file has been looked for

    def policy(self, repo: str) -> Policy | None:
        """With the repository's own file laid over it. None if config.yaml doesn't list it."""
        return policy_in_force(self.config, self.database, repo)

    def accept(self, delivery: str, jobs: Iterable[Job]) -> None:
        is_unread, policy = cache(self._is_unread), cache(self.policy)
        done, queued = [], []
        with ExitStack() as keys:  # an event's jobs mostly share one, which is then taken once
            for job in jobs:
                unread = is_unread(job.repo)  # asked first, as a worker may read the file meanwhile
                ticket = dry_run.ticket_for(job, delivery, policy(job.repo))
                if not unread and self._did_at_once(job, ticket, policy(job.repo), keys):
                    done.append(ticket)
                else:
                    queued.append(dry_run.undecided(ticket) if unread else ticket)
        with self.database.transaction() if queued else nullcontext():  # one wait for the disk
            for ticket in queued:
                self.queue.put(ticket)
            record_done(self.database, self.environment, done)

    def _did_at_once(
        self, job: Job, ticket: Ticket, policy: Policy | None, keys: ExitStack
    ) -> bool:
        if policy is None or policy.dry_run or self.config.dry_run or job.needs_worker:
            return False
        with suppress(Wait):
            keys.enter_context(key_of(self.database, ticket, patience=0))
            return job.try_at_once(self.context(job.repo, policy, ticket.job_id))
        return False

    def schedules(self) -> list[Schedule]:
        config = config_in_force(self.config, self.database)
        return [
            Schedule(cron, dry_run.ticket_for(job, "schedule", config.policy(job.repo)))
            for kind in JOBS.values()
            if not (kind.only_for_dashboard and self.environment.is_serverless)
            for cron, job in kind.schedules(config)
        ]

    def context(self, repo: str, policy: Policy, cause: str) -> Context:
        github = GitHub(self.credentials, repo)
        real = Context(
            self.environment, self.config, policy, github, self.database, self.queue, JOBS, cause
        )
        is_dry = policy.dry_run or self.config.dry_run
        return dry_run.dry_context(real, self.credentials) if is_dry else real

    def perform(self, ticket: Ticket) -> AttemptOutcome:
        """Make one attempt at a job, and queue the next if it fails."""
        with recorded(self.database, self.environment, ticket) as record:
            try:
                return record(self._attempt(ticket))
            except Exception as error:
                if not isinstance(error, BadInput | TryLater):
                    log.exception("The job failed")
                return record(after_failure(self.queue, ticket, error))

    def _attempt(self, ticket: Ticket) -> AttemptOutcome:
        job = read_job(ticket)
        if not isinstance(job, RefreshOverride) and self._is_unread(job.repo):
            self._read_first(job.repo, ticket.job_id)
        policy = self.policy(job.repo)
        if policy is None:
            return AttemptOutcome("dropped", f"config.yaml no longer lists {job.repo}")
        if dry_run.is_the_other_runs(ticket, job, policy):
            return _set_aside(self.database, ticket, job, policy)
        return _run(self.context(job.repo, policy, ticket.job_id), ticket, job)

    def _is_unread(self, repo: str) -> bool:
        """Whether it may have a file that Sheriff has never seen, as at its installation."""
        policy = self.config.policy(repo)
        if repo in self._read or not (policy and policy.allow_override):
            return False
        if overrides.was_read(self.database, repo):
            self._read.add(repo)
        return repo not in self._read

    def _read_first(self, repo: str, cause: str) -> None:
        """Sheriff does nothing in a repository before it has looked for its own file."""
        refresh, policy = RefreshOverride(repo=repo), self.config.policy(repo)
        assert policy
        context = self.context(repo, policy, cause)
        try:
            with turn(context, refresh.ticket(cause)):
                if self._is_unread(repo):
                    refresh.run(context)
        except BadInput as refusal:  # no retry would help, and the job may owe someone a reply
            log.warning("%s has only config.yaml's settings. %s", repo, refusal)


def _run(context: Context, ticket: Ticket, job: Job) -> AttemptOutcome:
    with turn(context, ticket, job.can_wait):
        if held_back(context, job):
            return AttemptOutcome("held", "the repository is paused")
        if ticket.failure:
            job.give_up(context, ticket.failure)
        else:
            job.run(context)
    reasons = " ".join(dict.fromkeys(context.refusals))
    return AttemptOutcome("refused" if reasons else "done", reasons, context.github.effects)


def _set_aside(database: Database, ticket: Ticket, job: Job, policy: Policy) -> AttemptOutcome:
    if not policy.dry_run:
        return AttemptOutcome("dropped", "the dry run that queued it has ended")
    dry_run.park(database, job.repo, ticket)
    return AttemptOutcome("held", "it was queued before the dry run, and waits for its end")
