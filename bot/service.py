"""Sheriff as a running process: its settings, its connections, and the jobs that it performs."""

import logging
import os
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from bot import engine
from bot.config import stored
from bot.config.environment import Environment, watching
from bot.config.file import Config, load_config
from bot.config.policy import Policy
from bot.engine import Queue, Schedule, Ticket, Worker
from bot.errors import BadInput, TryLater, Wait
from bot.flows.catalogue import JOBS
from bot.flows.overrides.in_force import config_in_force, policy_in_force
from bot.flows.overrides.jobs import RefreshOverride
from bot.git.repository import OLDEST_GIT, git_version
from bot.github.client import GitHub
from bot.github.credentials import AppCredentials, Credentials, credentials_from
from bot.jobs import dry_run
from bot.jobs.job import MAIN_LANE, Context, Job
from bot.jobs.pause import held_back
from bot.operations import server_log
from bot.operations.attempts import AttemptOutcome, after_failure, key_of, read_job, turn
from bot.operations.health import Health, check_health
from bot.operations.pruning import prune_clones, prune_history
from bot.operations.record import record_done, recorded
from bot.operations.redelivery import catch_up_if_due
from bot.store import overrides
from bot.store.database import Database

_MOMENT, _HOUR = 5, 3600

log = logging.getLogger(__name__)


@dataclass
class Service:
    environment: Environment
    config: Config
    credentials: Credentials
    database: Database
    queue: Queue
    _read: set[str] = field(default_factory=set, init=False)  # whose own file has been looked for

    @classmethod
    def open(cls, environment: Environment) -> Self:
        """Check the settings and migrate the database. No connection is left open for a fork."""
        config = watching(load_config(environment.config), environment.repositories)
        credentials = credentials_from(environment)
        _make_writable(environment.data)
        database = Database(environment.database_url)
        database.migrate()
        engine.migrate(environment.database_url)
        return cls(environment, config, credentials, database, Queue(environment.database_url))

    def take_up_app(self) -> None:
        """If /setup has stored one by now, in this process or another. No restart is needed."""
        if self.environment.has_credentials or not stored.file_in(self.environment.data).exists():
            return
        try:
            environment = self.environment.with_stored_app()
            self.credentials = credentials_from(environment)
        except BadInput as mistake:
            log.error("The App that /setup stored can't be used. %s", mistake)
            return
        server_log.hide(environment.secrets)
        self.config = watching(self.config, environment.repositories)
        self.environment = environment  # last: it tells other threads that all is in place

    def shortcomings(self) -> Iterator[str]:
        """What keeps this process from being of use, though it can start."""
        if git_version() < OLDEST_GIT:
            yield "Install git 2.39 or later, or no cherry-pick or revert can be made."
        if self.config.dry_run:
            yield "This is a dry run: what Sheriff would write goes to this log and the dashboard."
        if not self.environment.has_credentials:
            yield (
                "No job can reach GitHub until you open the link that the web process prints, "
                "or set GITHUB_APP_ID and GITHUB_PRIVATE_KEY_FILE."
            )
            return  # /setup sees to the rest
        if not self.environment.webhook_secret:
            yield "GITHUB_WEBHOOK_SECRET is not set, so every webhook will be refused."
        if not self.config.repositories:
            yield "List a repository under `repositories:` in config.yaml; all others are ignored."

    def policy(self, repo: str) -> Policy | None:
        """With the repository's own file laid over it. None if config.yaml doesn't list it."""
        return policy_in_force(self.config, self.database, repo)

    def accept(self, delivery: str, jobs: Iterable[Job]) -> None:
        is_unread, policy = cache(self._is_unread), cache(self.policy)
        done = []
        for job in jobs:
            unread = is_unread(job.repo)  # asked first, as a worker may read the file meanwhile
            ticket = dry_run.ticket_for(job, delivery, policy(job.repo))
            if not unread and self._did_at_once(job, ticket, policy(job.repo)):
                done.append(ticket)
            else:
                self.queue.put(dry_run.undecided(ticket) if unread else ticket)
        record_done(self.database, self.environment, done)

    def _did_at_once(self, job: Job, ticket: Ticket, policy: Policy | None) -> bool:
        if policy is None or policy.dry_run or self.config.dry_run:
            return False
        with suppress(Wait), key_of(self.database, ticket, patience=0):
            return job.try_at_once(self.context(job.repo, policy, ticket.job_id))
        return False

    def health(self) -> Health:
        return check_health(self.database, self.queue, self.config)

    def schedules(self) -> list[Schedule]:
        self.take_up_app()
        config = config_in_force(self.config, self.database)
        return [
            Schedule(cron, dry_run.ticket_for(job, "schedule", config.policy(job.repo)))
            for kind in JOBS.values()
            for cron, job in kind.schedules(config)
        ]

    def work(self, lanes: Mapping[str, int]) -> Worker:
        worker = Worker(self.environment.database_url, self.queue, self._perform)
        worker.start(lanes)
        worker.repeat(lambda: prune_clones(self.environment.data, self.config, time.time()), _HOUR)
        if MAIN_LANE in lanes:  # a GPU host may have a config.yaml of its own
            refreshes = (RefreshOverride(repo=repo) for repo in self.config.repositories)
            self.accept(f"start-{uuid.uuid4().hex[:8]}", refreshes)
            worker.repeat(lambda: worker.keep(self.schedules()), _MOMENT)
            worker.repeat(self._prune, _HOUR)
            worker.repeat(self._catch_up, _MOMENT)
        return worker

    def context(self, repo: str, policy: Policy, cause: str) -> Context:
        github = GitHub(self.credentials, repo)
        real = Context(
            self.environment, self.config, policy, github, self.database, self.queue, JOBS, cause
        )
        is_dry = policy.dry_run or self.config.dry_run
        return dry_run.dry_context(real, self.credentials) if is_dry else real

    def _prune(self) -> None:
        prune_history(self.database, self.queue, self.config, time.time())

    def _catch_up(self) -> None:
        if isinstance(self.credentials, AppCredentials):  # a machine account has no deliveries
            catch_up_if_due(self.database, self.credentials.as_app, time.time())

    def _perform(self, ticket: Ticket) -> str:
        """Run a job, and return how it went, for the record."""
        with recorded(self.database, self.environment, ticket) as record:
            try:
                return record(self._attempt(ticket))
            except Exception as error:
                if not isinstance(error, BadInput | TryLater):
                    log.exception("The job failed")
                return record(after_failure(self.queue, ticket, error))

    def _attempt(self, ticket: Ticket) -> AttemptOutcome:
        self.take_up_app()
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
    return AttemptOutcome("refused", reasons) if reasons else AttemptOutcome("done")


def _set_aside(database: Database, ticket: Ticket, job: Job, policy: Policy) -> AttemptOutcome:
    if not policy.dry_run:
        return AttemptOutcome("dropped", "the dry run that queued it has ended")
    dry_run.park(database, job.repo, ticket)
    return AttemptOutcome("held", "it was queued before the dry run, and waits for its end")


def _make_writable(data: Path) -> None:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        TemporaryFile(dir=data).close()
    except OSError as error:
        raise BadInput(
            f"Can't write in {data}: {error.strerror}. Set SHERIFF_DATA to a writable folder."
        ) from error
    for file in data.glob("sheriff.db*"):  # SQLite would open it, and fail at the first write
        if not os.access(file, os.W_OK) and file.exists():
            raise BadInput(f"Can't write {file}. Run Sheriff as its owner, or set SHERIFF_DATA.")
