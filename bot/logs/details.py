"""The lines that tell a failure from another with the same headline."""

import re

from bot.logs.cues import weigh
from bot.logs.exceptions import is_wrapper
from bot.logs.selection import LISTS
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_MOST_LINES = 500
_LINES_BEFORE = 200  # of a tool that no reader knows
_FIGURES_BEFORE = 3  # further up, figures are more likely to be progress than results
_PYTHON = ("pytest", "unittest", "python", "junit")
_CAPTURED = re.compile(r"-+ (?:Captured |generated xml|coverage:).* -+$|Std(?:out|err):$")
_MARKED = re.compile(r"E(?: |$)")
_TEST_FRAME = re.compile(r'\s*File ".*", line \d+, in test|\S+:\d+: in test')
_SUBTEST = re.compile(r"(?:FAIL|ERROR): \S+ \([\w.]+\) (?P<parameters>.+)")
_QUOTED_SOURCE = re.compile(r"\s*(?:>>> )?\d* *\|")
_DECORATION = re.compile(r"(?:E )?[\s?^~=+_|-]*$")
_INDENTED = re.compile(r"\s|[-*•] ")


def detail_of(log: Log, sighting: Sighting, step: range | None = None) -> tuple[str, ...]:
    """Give the `step` for the error that ended it, if all that it printed may bear on that."""
    if sighting.reader in _PYTHON:
        lines = _of_exception(log, sighting)
    elif sighting.reader in LISTS:
        lines = [log[at] for at in sighting.report if not _QUOTED_SOURCE.match(log[at])]
    elif sighting.test:
        complaints = _complaints(log, sighting.report, 1)
        shown = [log[at] for at in sighting.shown(log) if at >= sighting.at]
        lines = [*shown, *complaints, *_complaints(log, sighting.output, 1)]
    elif step and sighting.reader == "general":
        lines = _of_step(log, sighting.at, step)
    elif sighting.reader == "general":
        stop = sighting.at + 1
        while _INDENTED.match(log[stop]) and stop < sighting.at + _MOST_LINES:
            stop += 1
        lines = log.lines[sighting.at : stop]
    else:
        lines = [*(log[at] for at in sighting.shown(log)), *_complaints(log, sighting.output, 1)]
    return tuple(line for line in lines if not _DECORATION.match(line))[:_MOST_LINES]


def _of_exception(log: Log, sighting: Sighting) -> list[str]:
    """Its whole message, and the statement of the test that raised it."""
    report = sighting.report
    stop = log.until(_CAPTURED, report.start, len(report))
    marked = [log[at] for at, _ in log.find(_MARKED, report.start, stop)]
    start = sighting.at if report.start <= sighting.at < stop else stop
    message = marked or log.lines[start:stop]
    pointed = (log[at][1:] for at in range(report.start, stop) if log[at].startswith(">  "))
    framed = (log[at + 1] for at, _ in log.find(_TEST_FRAME, report.start, stop))
    subtest = _SUBTEST.match(log[report.start])
    output = range(stop, report.stop) if any(map(is_wrapper, message)) else range(0)
    return [
        *message,
        next(pointed, None) or next(framed, ""),
        subtest["parameters"] if subtest else "",
        *_complaints(log, sighting.output or output, Weight.HINT),
    ]


def _of_step(log: Log, at: int, step: range) -> list[str]:
    near = max(at - _FIGURES_BEFORE, step.start)
    earlier = log.lines[max(at - _LINES_BEFORE, step.start) : near]
    unnumbered = (line if weigh(line) else re.sub(r"\d", "", line) for line in earlier)
    return [line for line in (*log.lines[near : step.stop], *unnumbered) if line[:3] != "##["]


def _complaints(log: Log, lines: range, least: float) -> list[str]:
    return [line for line in log.lines[lines.start : lines.stop] if weigh(line) >= least]
