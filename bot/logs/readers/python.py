"""Python's own reports: tracebacks, syntax errors and faulthandler's dumps."""

import re
from collections.abc import Iterator, Sequence

from bot.lazy_pattern import lazy_pattern
from bot.logs.cues import weigh
from bot.logs.exceptions import (
    GRAPH_ERROR,
    Raised,
    exception_after,
    graph_reason,
    is_wrapper,
    leads_to_more,
    root_of,
)
from bot.logs.failure import Frame
from bot.logs.frames import frames_in
from bot.logs.prefixes import QUIET_LEVEL
from bot.logs.readers.pytest import doctest_failure, running_test
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_MAX_TRACEBACK = 600
_MAX_MESSAGE = 30
_LEAD_IN = 12  # native libraries print their own error first, and then Python raises
_MAX_DUMP = 3000
_PART_OF_A_DUMP = lazy_pattern(r"$|\s|frame #\d|#\d+ |Exception raised from |\S.{0,40}:$|.*\s@ +0x")
_OPENING = lazy_pattern(r".*Traceback \(most recent call last\):$")
_LINK = lazy_pattern(r".*(?:The above exception was the direct cause|During handling of the above)")
_SURVIVED = lazy_pattern(r"Exception ignored|--- Logging error|\bWARN(?:ING)?\b|[Rr]etrying")
# What one rank sees when another has died, which is the better suspect if it said why.
_LOST_PEER = lazy_pattern(r"remote process exited|gloo/transport.*Connection \w+ by peer")
# And what a parent sees when its worker has.
_LOST_WORKER = lazy_pattern(
    r"EOFError|BrokenPipeError|ConnectionResetError|_?queue\.Empty|[\w.]*TimeoutError(?:$|: RPC)"
    r"|zmq\.error\.|.*RemoteDisconnected"
)
_OTHER_OUTPUT = lazy_pattern(
    r"##\[|Got exit code|\S+ (?:\d+/\d+ )?failed!|\+ |\s*\[end of output|g?make\b|[=_]{5}|FAILED"
    r"|\S+::|(?:ERROR|INFO|WARNING)\b|.*(?:Fatal Python error|terminate called)"
)
_BARE_FRAME = lazy_pattern(r'\s*File "[^"]+", line \d+$')
_SYNTAX_ERROR = lazy_pattern(r"(?:Syntax|Indentation|Tab)Error: ")
_FATAL = lazy_pattern(
    r".*Fatal Python error: |.*Windows fatal exception: |Timeout \(\d+:\d\d:\d\d[.\d]*\)!"
)
_NOT_DUMP = lazy_pattern(
    r"(?!\s*$|\s+File |\s+<no Python|\s+\.\.\.|Thread |Current thread|Stack |\s+Garbage)"
)
_CURRENT_THREAD = lazy_pattern(r"Current thread ")
_DOCTEST = lazy_pattern(r'File ".*", line [\d?]+, in (?P<test>\S+)$')
_DOCTEST_END = lazy_pattern(r"\*{70}|Trying:$|##\[")
_BLANK = lazy_pattern(r"$")
_TEST_FILE = lazy_pattern(r"(?:^|[/\\])(?:test_\w+|(?!run_)\w+_test)\.py$")


def read_tracebacks(log: Log) -> Iterator[Sighting]:
    stop = 0
    for start, _ in log.find(_OPENING):
        if start < stop or not (chain := _chain(log, start)):
            continue
        headline, evidence = root_of(log, chain)
        follows_another, stop = bool(stop), chain[-1].stop
        weight: float = Weight.FATAL
        if is_wrapper(log[headline]):
            weight = max(Weight.SUMMARY + 15, weigh(log[headline]))
        elif QUIET_LEVEL.search(log[start]):
            weight = Weight.HINT
        elif _SURVIVED.search(log[start - 1]):
            weight = max(Weight.HINT, weigh(log[headline]) - 8)
        elif _LOST_PEER.search(log[headline]):
            weight = Weight.FATAL - 6
        elif _LOST_WORKER.match(log[headline]) and follows_another:
            weight = Weight.FATAL - 15
        report = range(start, stop)
        test = imported_test(log, report)
        yield Sighting(headline, report, weight, "python", test, evidence, lead_in=_LEAD_IN)


def read_syntax_errors(log: Log) -> Iterator[Sighting]:
    """A script that does not compile never runs, so its error has no `Traceback` line."""
    for at, _ in log.find(_SYNTAX_ERROR):
        for start, _ in log.find(_BARE_FRAME, at - 4, at):
            report = range(start, at + 1)
            yield Sighting(at, report, Weight.FATAL, "python", imported_test(log, report), report)


def read_doctests(log: Log) -> Iterator[Sighting]:
    """As `python -m doctest` and Sphinx print them."""
    for at, found in log.find(_DOCTEST):
        if log[at + 1] == "Failed example:":
            report = range(at, log.until(_DOCTEST_END, at + 1, _MAX_TRACEBACK))
            if sighting := doctest_failure(log, report, found["test"]):
                yield sighting


def read_fault_dumps(log: Log) -> Iterator[Sighting]:
    for at, _ in log.find(_FATAL):
        stop = log.until(_NOT_DUMP, at + 1, _MAX_TRACEBACK)
        current = log.until(_CURRENT_THREAD, at, stop - at)
        stack = range(at, stop)
        if current < stop:
            stack = range(current, log.until(_BLANK, current, stop - current))
        frames = frames_in([log[index] for index in stack])
        test = _test_on_stack(log, at, stop, frames) or running_test(log, at)
        places = [index for index in stack if 'File "' in log[index]]
        evidence = [*places[:2], *(index for index in places if " in test" in log[index])]
        before = _last_words(log, at) if "Aborted" in log[at] else range(0)
        report = range(at, stop)
        yield Sighting(at, report, Weight.TEST, "python", test, evidence, _LEAD_IN, before, frames)


def _last_words(log: Log, abort: int) -> range:
    """Where a process said why it aborts. Stacks and dumps of any length may lie in between."""
    start, left = abort, 2 * _LEAD_IN
    while left and start > max(abort - _MAX_DUMP, 0):
        start -= 1
        left -= not _PART_OF_A_DUMP.match(log[start])
    return range(start, abort)


def _test_on_stack(log: Log, at: int, stop: int, frames: Sequence[Frame]) -> str | None:
    """A frame gives no class and no parameters, so pytest's id is better, if it printed one."""
    frame = next((each for each in frames if (each.function or "").startswith("test")), None)
    if not frame:
        return None
    node = re.compile(rf"(?:FAILED )?(\S+::{re.escape(frame.function or '')}\S*)")
    found = log.last(node, at + 1, 200) or log.last(node, stop + 200, 200)
    return found[1] if found else f"{frame.file}::{frame.function}"


def _chain(log: Log, start: int) -> list[Raised]:
    """The traceback at `start`, and those that are chained to it or wrapped in it."""
    chain: list[Raised] = []
    while True:
        at = exception_after(log, start, log.until(_OPENING, start + 1, _MAX_TRACEBACK))
        if at is None:
            return chain
        start = log.until(_OPENING, at + 1, _MAX_MESSAGE)
        linked = any(log.find(_LINK, at, start)) or (is_wrapper(log[at]) and start - at < 6)
        if not (linked and _OPENING.match(log[start])):
            return [*chain, Raised(at, _end_of_message(log, at, start))]
        chain.append(Raised(at, start))


def _end_of_message(log: Log, at: int, limit: int) -> int:
    """Nothing marks the end of a message, so it is taken to last until something else begins."""
    if log[at].endswith(GRAPH_ERROR):
        return min(graph_reason(log, at, at + _MAX_TRACEBACK) + 4, len(log))
    length = _MAX_MESSAGE if leads_to_more(log[at]) else 8
    framed = log[at] == "ImportError:" and log[at + 1].startswith("=====")  # CuPy's advice
    start = at + 2 if framed else at + 1
    return log.until(_OTHER_OUTPUT, start, min(length, limit - start))


def imported_test(log: Log, report: range) -> str | None:
    """The test file, when that is what died before it could run any test."""
    frames = frames_in([log[index] for index in report])
    files = (each.file for each in frames if each.function in ("<module>", None))
    return next(filter(_TEST_FILE.search, files), None)
