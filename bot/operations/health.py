"""Whether Sheriff can store jobs, and whether anyone is there to run them."""

import logging
import time
from dataclasses import dataclass

from bot.config.file import Config
from bot.engine import Queue
from bot.jobs.job import MAIN_LANE
from bot.jobs.lanes import every_lane
from bot.store import workers
from bot.store.database import Database
from bot.store.workers import LiveWorker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Health:
    database: bool
    workers: tuple[LiveWorker, ...] = ()
    unserved: tuple[str, ...] = ()  # the lanes that no live worker takes jobs from

    @property
    def ok(self) -> bool:
        """A GPU host may be switched off: its work waits, and all else goes on."""
        return self.database and MAIN_LANE not in self.unserved


def check_health(database: Database, queue: Queue, config: Config) -> Health:
    try:
        queue.check()
        alive = tuple(workers.alive(database, time.time()))
    except Exception as error:
        log.error("The database does not answer: %s", error)
        return Health(database=False)
    served = {lane for worker in alive for lane in worker.lanes}
    return Health(True, alive, tuple(lane for lane in every_lane(config) if lane not in served))
