"""Whether Sheriff can store jobs, and whether anyone is there to run them."""

import logging
import time
from dataclasses import dataclass

from bot.config.file import Config
from bot.engine import DurableQueue
from bot.jobs.job import MAIN_LANE
from bot.jobs.lanes import every_lane
from bot.store import workers
from bot.store.database import Database
from bot.store.workers import LiveWorker

_LONGEST_JOB = 2 * 3600  # a first clone of a large project takes a part of this

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Health:
    database: bool
    workers: tuple[LiveWorker, ...] = ()
    unserved: tuple[str, ...] = ()  # the lanes that no live worker takes jobs from
    hung: tuple[LiveWorker, ...] = ()
    stuck_jobs: int = 0  # of the main lane, under a worker that seems well

    @property
    def ok(self) -> bool:
        """A GPU host may be switched off: its work waits, and all else goes on."""
        is_stuck = self.stuck_jobs or any(MAIN_LANE in each.lanes for each in self.hung)
        return self.database and MAIN_LANE not in self.unserved and not is_stuck


def check_health(database: Database, queue: DurableQueue, config: Config) -> Health:
    try:
        queue.check()
        now = time.time()
        alive, hung = tuple(workers.alive(database, now)), tuple(workers.hung(database, now))
        stuck = sum(began < now - _LONGEST_JOB for began in queue.running_since(MAIN_LANE))
    except Exception as error:
        log.error("The database does not answer: %s", error)
        return Health(database=False)
    served = {lane for worker in alive for lane in worker.lanes}
    unserved = tuple(lane for lane in every_lane(config) if lane not in served)
    return Health(True, alive, unserved, hung, stuck)
