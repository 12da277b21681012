"""`sheriff event`."""

import logging
import os
import time
from datetime import UTC, datetime

import click

from bot.config.environment import Environment
from bot.errors import BadInput, TryLater
from bot.github.refusals import Unauthorized
from bot.masking import masked
from bot.operations import server_log
from handlers.cli._diagnosis_text import printable
from handlers.workflow_run import Trigger, handle

_CREDENTIALS = ("GITHUB_TOKEN", "GITHUB_API_URL", "GITHUB_APP_ID", "GITHUB_PRIVATE_KEY")


@click.command()
def event() -> int:
    """Handle the one event of a workflow run, with no server.

    It reads GITHUB_EVENT_NAME, GITHUB_EVENT_PATH, GITHUB_REPOSITORY and GITHUB_TOKEN, and takes its
    settings from .github/sheriff.yaml on the default branch. Exits 75 if work was put off.
    """
    if (trigger := Trigger.read(os.environ)) is None:
        _say(f"Sheriff has no use for the event {os.environ['GITHUB_EVENT_NAME']}.")
        return 0
    environment = Environment.read({name: os.environ.get(name, "") for name in _CREDENTIALS})
    if not environment.has_credentials:
        raise BadInput(
            "GITHUB_TOKEN is not set. Give the step `GITHUB_TOKEN: ${{ github.token }}`."
        )
    server_log.start(environment.secrets)
    logging.getLogger("bot.operations.record").disabled = True  # `handle` tells of each job
    statuses = [0]
    try:
        for said in handle(trigger, environment):
            _say(masked(said.text, environment.secrets), is_error=bool(said.status))
            statuses.append(said.status)
    except Unauthorized as refusal:
        raise BadInput(f"{refusal} Check GITHUB_TOKEN.") from refusal
    except TryLater as outage:
        when = datetime.fromtimestamp(time.time() + max(outage.seconds, 60), UTC)
        _say(f"{outage} Try again at {when:%H:%M} UTC, or leave it to the sweep.", is_error=True)
        return os.EX_TEMPFAIL
    return min(filter(None, statuses), default=0)


def _say(text: str, is_error: bool = False) -> None:
    """Actions obeys a line that starts with `::`, and `##[` anywhere in one."""
    click.echo(f"sheriff: {printable(text).replace('##[', '## [')}", err=is_error)
