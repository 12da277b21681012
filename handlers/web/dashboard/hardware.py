"""A test's failures, by the kind of machine and by the day."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from bot.ci.hardware import hardware_of
from bot.ci.verdicts import Outcome
from bot.store.reports.failures import DAY, Occurrence


@dataclass(frozen=True)
class OnHardware:
    hardware: str  # empty where neither the job's name nor its labels say
    failures: int
    flakes: int  # of those
    last_at: float
    daily: list[int]


def by_hardware(occurrences: Sequence[Occurrence], days: range) -> list[OnHardware]:
    """The one with the most failures first."""
    groups = defaultdict(list)
    for each in occurrences:
        groups[_hardware(each.job_name, each.labels) or each.device or ""].append(each)
    found = []
    for hardware, own in groups.items():
        daily = Counter(int(each.failed_at) // DAY for each in own)
        flakes = sum(each.outcome == Outcome.FLAKY for each in own)
        last_at = max(each.failed_at for each in own)
        found.append(OnHardware(hardware, len(own), flakes, last_at, [daily[day] for day in days]))
    return sorted(found, key=lambda each: (-each.failures, each.hardware))


@lru_cache(maxsize=4096)
def _hardware(job_name: str, labels: str) -> str:
    return hardware_of(job_name, labels.split("\n"))
