"""PyTorch's run_test.py, which retries a failed test in a new process, and its test harness."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.text import Log

_RECOVERED = re.compile(r"The following tests failed and then succeeded when run in a new process")
_RETRY_PASSED = re.compile(r"Test succeeded in new process")
_RETRIED = re.compile(r".*Running only (?P<test>\S+::\S+)")
_TIMED_OUT = re.compile(r"Command took >\d+min, returning 124|TIMED OUT: (?P<test>\S+)")
_SIGNAL = re.compile(r"(?:RuntimeError: )?\S+ (?:\d+/\d+ )?failed! Received signal: ")
_STARTED = re.compile(r"(?P<test>\S+\.py::\S+)")
_REPRODUCE = re.compile(r"(?:E +)?To execute this test, run the following")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)")


def read(log: Log) -> Iterator[Sighting | Recovery]:
    for at, _ in log.find(_RECOVERED):
        for test in re.findall(r"'([^']+::[^']+)'", log[at]):
            yield Recovery(at, test)
    for at, _ in log.find(_RETRY_PASSED):
        for _, retried in list(log.find(_RETRIED, at - 200, at))[-1:]:
            yield Recovery(at, retried["test"])
    for at, found in log.find(_TIMED_OUT):
        yield Sighting(at, range(at, at + 1), Weight.FATAL, "run_test", found["test"])
    for at, _ in log.find(_SIGNAL):
        yield Sighting(at, range(at, at + 1), Weight.ERROR, "run_test")


def with_environment(log: Log, sighting: Sighting) -> Sighting:
    """Adds the variables of the command that the harness prints under a failed test."""
    for at, _ in log.find(_REPRODUCE, sighting.report.start, sighting.report.stop):
        return replace(sighting, environment=_variables(log[at + 1].removeprefix("E ")))
    return sighting


def _variables(command: str) -> tuple[tuple[str, str], ...]:
    try:
        words = shlex.split(command)
    except ValueError:
        return ()
    variables = []
    for word in words:
        if not (assignment := _ASSIGNMENT.fullmatch(word)):
            break
        variables.append((assignment[1], assignment[2]))
    return tuple(variables)
