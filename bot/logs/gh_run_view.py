"""The output of `gh run view --log` and `--log-failed`: several jobs' logs, one after another.

Each line begins with its job, a tab, its step and another tab.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from bot.logs.failure import Reading
from bot.logs.read import Hints, read_log
from bot.logs.streams import Readable, pieces
from bot.masking import masked

_MAX_JOBS = 1000  # the rest are read as part of the last
_STEP = re.compile(
    rb"(?P<prefix>(?P<job>[^\t\n]+)\t[^\t\n]+\t)(?P<time>\S{0,16}\d-\d\dT\d\d:)?.*\n?"
    rb"(?:(?P=prefix).*\n?)*+"
    rb"|.+\n?|\n+"  # what a person or a terminal added
)


class _JobLog:
    """A stream of one job's passages."""

    def __init__(self, passages: Iterable[bytes]) -> None:
        self._passages, self._unread = filter(None, passages), b""
        self.lines = 0

    def read(self, size: int, /) -> bytes:
        if not self._unread:
            self._unread = next(self._passages, b"")
            self.lines += self._unread.count(b"\n")
        data, self._unread = self._unread[:size], self._unread[size:]
        return data


def read_jobs(stream: Readable, source: str, hints: Hints) -> list[Reading]:
    """A reading for each job. Line numbers are the file's."""
    jobs, lines_before = [], 0
    for job, passages in groupby(_passages(stream), itemgetter(0)):
        log = _JobLog(text for _, text in passages)
        if job:
            jobs.append((job, lines_before, read_log(log, source, hints)))
        while log.read(2**20):
            pass
        lines_before += log.lines
    readings = []
    for job, offset, reading in jobs:
        name = masked(job.decode("utf-8-sig", errors="replace")[:200])
        label = f"{source} ({name})".lstrip() if len(jobs) > 1 else source
        failures = (replace(f, source=label, line=f.line + offset) for f in reading.failures)
        readings.append(replace(reading, failures=tuple(failures)))
    return readings


def _passages(stream: Readable) -> Iterator[tuple[bytes, bytes]]:
    """Runs of lines less their prefix, each with its job: none, before the first job."""
    job, count = b"", 0
    for piece in pieces(stream, b"\n"):
        for found in _STEP.finditer(piece.removeprefix(b"\xef\xbb\xbf")):
            if found["time"] and found["job"] != job and count < _MAX_JOBS:
                job, count = found["job"], count + 1
            if found["time"] or found["job"] == job:
                yield job, (b"\n" + found[0]).replace(b"\n" + found["prefix"], b"\n")[1:]
            else:
                yield job, found[0]
