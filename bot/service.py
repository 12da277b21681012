"""Sheriff as a server's process: its settings, its connections, its worker and its chores."""

import logging
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from bot import engine
from bot.config import stored
from bot.config.environment import Environment, watching
from bot.config.file import load_config
from bot.engine import DurableQueue, Worker
from bot.errors import BadInput
from bot.flows.overrides.jobs import RefreshOverride
from bot.git.repository import OLDEST_GIT, git_version
from bot.github.credentials import AppCredentials, credentials_from
from bot.jobs.job import MAIN_LANE
from bot.language_model.client import NOT_INSTALLED
from bot.operations import server_log
from bot.operations.dispatcher import Dispatcher
from bot.operations.health import Health, check_health
from bot.operations.pruning import prune_clones, prune_history
from bot.operations.redelivery import catch_up_if_due
from bot.queue import Schedule, Ticket
from bot.store.database import Database

_MOMENT, _HOUR = 5, 3600

log = logging.getLogger(__name__)


@dataclass
class Service(Dispatcher):
    queue: DurableQueue

    @classmethod
    def open(cls, environment: Environment) -> Self:
        """Check the settings and migrate the database. No connection is left open for a fork."""
        config = watching(load_config(environment.config), environment.repositories)
        credentials = credentials_from(environment)
        _make_writable(environment.data)
        database = Database(environment.database_url)
        database.migrate()
        engine.migrate(environment.database_url)
        return cls(environment, config, credentials, database, DurableQueue(database))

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
        if self.config.model and not find_spec("openai"):
            yield NOT_INSTALLED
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

    def health(self) -> Health:
        return check_health(self.database, self.queue, self.config)

    def schedules(self) -> list[Schedule]:
        self.take_up_app()
        return super().schedules()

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

    def _prune(self) -> None:
        prune_history(self.database, self.queue, self.config, time.time())

    def _catch_up(self) -> None:
        if isinstance(self.credentials, AppCredentials):  # a machine account has no deliveries
            catch_up_if_due(self.database, self.credentials.as_app, time.time())

    def _perform(self, ticket: Ticket) -> str:
        self.take_up_app()
        return str(self.perform(ticket))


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
