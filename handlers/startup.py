"""How every long-running process begins and ends."""

import logging
import os
from typing import NoReturn

from bot.config.environment import Environment
from bot.engine import Worker
from bot.operations import server_log
from bot.service import Service
from bot.setup.invitation import Invitation


def open_service() -> Service:
    environment = Environment.read()
    server_log.start(environment.secrets)
    service = Service.open(environment)
    for shortcoming in service.shortcomings():
        logging.warning(shortcoming)
    return service


def invite_to_setup(service: Service, address: str) -> None:
    """Printed, not logged: the token must reach the person at the terminal, and no one else."""
    if service.environment.has_credentials:
        return
    token = Invitation.renewed(service.environment.data).token
    print(
        "\nSheriff has no GitHub App yet. Open this link within an hour to create one:"
        f"\n\n    http://{address}/setup?token={token}\n\n"
        f"From another machine, put Sheriff's own address in place of {address}.\n",
        flush=True,
    )


def stop_and_exit(worker: Worker) -> NoReturn:
    """Python's own exit would wait for the jobs that are now another worker's."""
    try:
        worker.stop()
    except Exception:
        logging.exception("The unfinished jobs could not be handed over")
        os._exit(1)
    os._exit(0)
