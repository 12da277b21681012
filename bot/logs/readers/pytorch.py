"""PyTorch's run_test.py, which retries a failed test in a new process, and its test harness."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bot.lazy_pattern import lazy_pattern
from bot.logs.progress import running_test
from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.text import Log

_MAX_FILE_OUTPUT = 200
_FILE_OUTPUT = lazy_pattern(r"PRINTING LOG FILE of ")
_RECOVERED = lazy_pattern(
    r"The following tests failed and then succeeded when run in a new process"
)
_RETRY_PASSED = lazy_pattern(r"Test succeeded in new process")
_RETRY = lazy_pattern(r"Retrying single test|Got exit code -?\d+, retrying|Retrying\.\.\.$")
_RETRIED = lazy_pattern(r".*Running only (?P<test>\S+::\S+)")
_FAILED = lazy_pattern(r"FAILED (?:\[[\d.]+s\]|CONSISTENTLY:) (?:test/)?(?P<test>\S+::\S+)")
_CONSISTENT = lazy_pattern(r"FAILED CONSISTENTLY: (?:test/)?(?P<test>\S+)")
_SESSION_END = lazy_pattern(r"=+ .* in [\d.]+s")
_TIMED_OUT = lazy_pattern(r".*Command took >\d+min, returning 124|TIMED OUT: (?P<test>\S+)")
_SIGNAL = lazy_pattern(r"\S+ (?:\d+/\d+ )?failed! Received signal: |Got exit code -\d+ \(SIG")
_BENCHMARK = lazy_pattern(r"(?P<test>\S+) +(?:FAIL|IMPROVED): +(?:accuracy|graph_breaks)=")
_LINT = lazy_pattern(r"\s*(?:Error|Warning) \([A-Z_\d]+\) ")
_LINTED_FILE = lazy_pattern(r">>> (?:Lint for|General linter)")
_CACHE_LOG = lazy_pattern(r"=+ sccache compilation log")
_CACHE_LOG_END = lazy_pattern(r"=+ If your build fails|##\[")
_REPRODUCE = lazy_pattern(r"(?:E +)?To execute this test, run the following")
_ASSIGNMENT = lazy_pattern(r"([A-Za-z_]\w*)=(.*)")


def read(log: Log) -> Iterator[Sighting | Recovery]:
    yield from _recoveries(log)
    for at, _ in log.find(_CACHE_LOG):  # it repeats the errors of every probe that CMake compiled
        yield Sighting.harmless(range(at, log.until(_CACHE_LOG_END, at + 1, 20_000)))
    for at, found in log.find(_TIMED_OUT):
        test = found["test"] or running_test(log, at)
        file = [index for index, _ in log.find(_FILE_OUTPUT, at - _MAX_FILE_OUTPUT, at)][-1:]
        yield Sighting(at, range(at, at + 1), Weight.TEST, "run_test", test, file)
    for at, _ in log.find(_SIGNAL):
        test = running_test(log, at)
        yield Sighting(at, range(at, at + 1), Weight.ERROR, "run_test", test, lead_in=12)
    for at, found in log.find(_CONSISTENT):
        yield Sighting(at, range(at, at + 1), Weight.HINT, "run_test", found["test"])
    for at, found in log.find(_BENCHMARK):
        yield Sighting(at, range(at, at + 1), Weight.FATAL, "benchmark", found["test"])
    for at, _ in log.find(_LINT):
        start = log.until(_LINTED_FILE, at - 2, 2)
        report = range(start, min(at + 4, len(log)))
        yield Sighting(at, report, Weight.FATAL, "lint", None, log.filled(start, report.stop))


def environment_in(report: Sequence[str]) -> tuple[tuple[str, str], ...]:
    """The variables of the command that the harness prints under a failed test."""
    commands = [command for line, command in pairwise(report) if _REPRODUCE.match(line)]
    try:
        words = shlex.split(commands[-1].removeprefix("E ")) if commands else []
    except ValueError:
        return ()
    variables = []
    for word in words:
        if not (assignment := _ASSIGNMENT.fullmatch(word)):
            break
        variables.append((assignment[1], assignment[2]))
    return tuple(variables)


def _recoveries(log: Log) -> Iterator[Recovery]:
    for at, _ in log.find(_RECOVERED):
        for test in re.findall(r"'(?:test/)?([^']+::[^']+)'", log[at]):
            yield Recovery(at, test)
    for at, _ in log.find(_RETRY_PASSED):
        if retried := log.last(_RETRIED, at, 200) or log.last(_FAILED, at, 200):
            yield Recovery(at, retried["test"].removeprefix("test/"))
    # Older versions retry without a verdict: the test passed if a later run ends without it.
    last_failed = {found["test"]: at for at, found in log.find(_FAILED)}
    last_end = max((at for at, _ in log.find(_SESSION_END)), default=0)
    for at, _ in log.find(_RETRY, 0, last_end):
        if (failed := log.last(_FAILED, at, 60)) and last_failed[failed["test"]] < at:
            yield Recovery(at, failed["test"], certain=False)
