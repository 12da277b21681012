"""The queue as the dashboard and the metrics show it: each lane's jobs, beside its workers."""

import time
from collections import Counter
from dataclasses import dataclass

from bot.jobs.lanes import every_lane
from bot.service import Service
from bot.store import workers


@dataclass(frozen=True)
class Lane:
    name: str
    jobs: Counter[str]  # by stage
    longest_wait: float  # in seconds, of the jobs that are due and have not started
    hosts: list[str]  # one for each live worker


def lanes(service: Service) -> list[Lane]:
    """Those that config.yaml implies, even when empty, and any other that is in use."""
    now = time.time()
    alive, backlog = workers.alive(service.database, now), service.queue.backlog()
    names = [
        *every_lane(service.config),
        *(lane for worker in alive for lane in worker.lanes),
        *(each.lane for each in backlog),
    ]
    waits = {each.lane: now - each.since for each in backlog if each.stage == "queued"}
    return [
        Lane(
            name,
            Counter({each.stage: each.jobs for each in backlog if each.lane == name}),
            max(waits.get(name, 0), 0),
            sorted(worker.host for worker in alive if name in worker.lanes),
        )
        for name in dict.fromkeys(names)
    ]
