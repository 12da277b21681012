"""How every long-running process begins and ends."""

import logging
import os
from typing import NoReturn

from bot.config.environment import Environment
from bot.engine import Worker
from bot.operations import journal
from bot.service import Service


def open_service() -> Service:
    environment = Environment.read()
    journal.start(environment.secrets)
    service = Service.open(environment)
    for shortcoming in service.shortcomings():
        logging.warning(shortcoming)
    return service


def stop_and_exit(worker: Worker) -> NoReturn:
    """Python's own exit would wait for the jobs that are now another worker's."""
    try:
        worker.stop()
    except Exception:
        logging.exception("The unfinished jobs could not be handed over")
        os._exit(1)
    os._exit(0)
