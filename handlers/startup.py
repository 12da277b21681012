"""How every long-running process begins."""

import logging

from bot.config.environment import Environment
from bot.service import Service


def open_service() -> Service:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("bot").setLevel(logging.INFO)
    service = Service.open(Environment.read())
    for shortcoming in service.shortcomings():
        logging.warning(shortcoming)
    return service
