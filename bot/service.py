"""Sheriff as a running process: its settings, its connections, and the jobs that it performs."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from bot import engine
from bot.config.environment import Environment
from bot.config.file import Config, load_config
from bot.config.policy import Policy
from bot.discovery import import_all
from bot.engine import Queue, Schedule, Ticket, Worker
from bot.errors import BadInput, TryLater
from bot.flows import retries
from bot.flows.job import JOBS, Context, Job
from bot.flows.trunk.pause import held_back
from bot.git.repository import OLDEST_GIT, GitFailed, git_version
from bot.github.client import GitHub
from bot.github.credentials import Credentials, credentials_from
from bot.store.database import Database

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    environment: Environment
    config: Config
    credentials: Credentials
    database: Database
    queue: Queue

    @classmethod
    def open(cls, environment: Environment) -> Self:
        """Check the settings and migrate the database. No connection is left open for a fork."""
        import_all("bot.flows")
        config, credentials = load_config(environment.config), credentials_from(environment)
        _make_writable(environment.data)
        database = Database(environment.database_url)
        database.migrate()
        engine.migrate(environment.database_url)
        return cls(environment, config, credentials, database, Queue(environment.database_url))

    def shortcomings(self) -> Iterator[str]:
        """What keeps this process from being of use, though it can start."""
        if not self.environment.webhook_secret:
            yield "GITHUB_WEBHOOK_SECRET is not set, so every webhook will be refused."
        if not (self.environment.app_id or self.environment.token):
            yield "Set GITHUB_APP_ID and GITHUB_PRIVATE_KEY_FILE, or no job can reach GitHub."
        if git_version() < OLDEST_GIT:
            yield "Install git 2.39 or later, or no cherry-pick or revert can be made."
        if not self.config.repositories:
            yield "List a repository under `repositories:` in config.yaml; all others are ignored."

    def accept(self, delivery: str, jobs: Iterable[Job]) -> None:
        for job in jobs:
            self.queue.put(job.ticket(delivery))

    def work(self, lanes: Mapping[str, int]) -> Worker:
        worker = Worker(self.environment.database_url, self.queue, self._perform)
        worker.start(lanes)
        timed = (entry for kind in JOBS.values() for entry in kind.schedules(self.config))
        worker.keep([Schedule(cron, job.ticket("schedule")) for cron, job in timed])
        return worker

    def context(self, repo: str, policy: Policy, cause: str) -> Context:
        github = GitHub(self.credentials, repo)
        return Context(
            self.environment, self.config, policy, github, self.database, self.queue, cause
        )

    def _perform(self, ticket: Ticket) -> str:
        """Run a job, and return how it went, for the record."""
        cause = ticket.id.partition("#")[0]
        try:
            level, outcome = logging.INFO, self._attempt(ticket, cause)
        except Exception as error:
            if not isinstance(error, BadInput | TryLater):
                log.exception("%s failed", ticket.id)
            level, outcome = logging.WARNING, self._recover(ticket, cause, error)
        log.log(level, "%s: %s", ticket.id, outcome)
        return outcome

    def _attempt(self, ticket: Ticket, cause: str) -> str:
        job = JOBS[ticket.name].model_validate(ticket.payload)
        policy = self.config.policy(job.repo)
        if policy is None:
            return f"dropped: config.yaml no longer lists {job.repo}"
        context = self.context(job.repo, policy, cause)
        if held_back(context, job):
            return "held back: the repository is paused"
        try:
            if ticket.failure:
                job.give_up(context, ticket.failure)
            else:
                job.run(context)
        except GitFailed:
            context.mirror.discard_if_damaged()
            raise
        return "done"

    def _recover(self, ticket: Ticket, cause: str, error: Exception) -> str:
        """A retry is a new ticket with a delay, so that waiting holds no thread and no key."""
        match retries.after(error, ticket.attempt, cause, telling=bool(ticket.failure)):
            case retries.Retry(seconds):
                attempt = ticket.attempt + 1
                stage = "tell" if ticket.failure else "try"
                again = replace(ticket, id=f"{cause}#{stage}-{attempt}", attempt=attempt)
                self.queue.put(again, seconds)
                return f"retrying in {seconds:.0f} s: {error}"
            case retries.GiveUp(reason):
                if not ticket.failure:
                    self.queue.put(replace(ticket, id=f"{cause}#tell-1", attempt=1, failure=reason))
                return f"gave up: {reason}"


def _make_writable(data: Path) -> None:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        TemporaryFile(dir=data).close()
    except OSError as error:
        raise BadInput(
            f"Can't write in {data}: {error.strerror}. Set SHERIFF_DATA to a writable folder."
        ) from error
