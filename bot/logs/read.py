"""Reads one log."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

from bot.logs.failure import Failure, Reading
from bot.logs.readers import pytest, python, pytorch, unittest
from bot.logs.scan import scan
from bot.logs.sighting import Recovery, Sighting
from bot.logs.steps import Step
from bot.logs.text import Log

_READERS = (
    pytest.read,
    unittest.read,
    python.read_fault_dumps,
    python.read_tracebacks,
    python.read_syntax_errors,
    pytorch.read,
)


@dataclass(frozen=True)
class Hints:
    step: Step | None = None
    matches_rule: Callable[[str], bool] | None = None
    is_noise: Callable[[Failure], bool] | None = None


def suspects_in(stream: BinaryIO) -> tuple[Failure, ...]:
    return read_log(stream, "", Hints()).failures


def read_log(stream: BinaryIO, source: str, hints: Hints) -> Reading:
    log = Log.of_blocks(scan(stream).blocks)
    sightings: list[Sighting] = []
    flaky = []
    claimed: set[int] = set()
    for reader in _READERS:
        for each in reader(log):
            if isinstance(each, Recovery):
                flaky.append(each.test)
            elif each.at not in claimed:
                claimed.update(each.report)
                sightings.append(pytorch.with_environment(log, each))
    sightings = [s for s in sightings if not (s.test and any(t.endswith(s.test) for t in flaky))]
    sightings.sort(key=lambda each: (-each.weight, each.at))
    return Reading(tuple(each.failure(log, source) for each in sightings), tuple(flaky))


def read_test_output(report: str, message: str, output: str) -> Failure:
    log = Log.of_text(report.strip() or message or output or "failed")
    at, evidence = pytest.explain(log, range(len(log)))
    return Sighting(at, range(len(log)), 0, "junit", None, evidence).failure(log, "")
