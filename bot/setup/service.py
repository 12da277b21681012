"""How a process that started with no credentials comes by the App, with no restart."""

from dataclasses import replace

from bot.config import stored
from bot.config.environment import Environment, watching
from bot.engine import Schedule, Ticket
from bot.github.credentials import credentials_from
from bot.service import Service


def take_up_app(service: Service) -> None:
    """If /setup has stored one by now, in this process or another.

    The service is changed in place, this once, since routes and the worker hold on to it.
    """
    before = service.environment
    if before.has_credentials or not stored.file_in(before.data).exists():
        return
    kept = Environment.read({"SHERIFF_DATA": str(before.data)})
    after = replace(
        before,
        app_id=kept.app_id,
        private_key=kept.private_key,
        api_url=kept.api_url,
        webhook_secret=before.webhook_secret or kept.webhook_secret,
        repositories=before.repositories or kept.repositories,
    )
    config = watching(service.config, after.repositories)
    vars(service).update(config=config, credentials=credentials_from(after), environment=after)


class AwaitingApp(Service):
    """Its worker looks for the App before each job, and each time that it renews the schedules."""

    def schedules(self) -> list[Schedule]:
        take_up_app(self)
        return super().schedules()

    def _perform(self, ticket: Ticket) -> str:
        take_up_app(self)
        return super()._perform(ticket)
