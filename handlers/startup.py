"""How every long-running process begins and ends."""

import logging
import os
from typing import NoReturn

from bot.config.environment import Environment
from bot.engine import Worker
from bot.service import Service


def open_service() -> Service:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for package in ("bot", "handlers"):
        logging.getLogger(package).setLevel(logging.INFO)
    service = Service.open(Environment.read())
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
