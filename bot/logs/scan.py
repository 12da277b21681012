"""Keeps the parts of a log that may matter, in one pass and in bounded memory.

The log is cut into blocks, and Hyperscan grades each by the most alarming thing in it. Python does
the same small amount of work for every block, so a log made of errors scans as fast as a clean one.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO, NamedTuple

import hyperscan

from bot.errors import BadInput

_BLOCK_BYTES = 16 * 2**10
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1b"))


class Block(NamedTuple):
    offset: int
    first_line: int
    data: bytes


@dataclass(frozen=True)
class _Grade:
    pattern: bytes
    before: int  # how many blocks around a hit are kept with it
    after: int
    quota: int  # hits kept from the start of the log, and as many again from its end


# No word boundary comes before a word, because a colour code ends in a letter.
_VERDICT = _Grade(rb"##\[error\]|FAILED CONSISTENTLY|tests failed |succeeded in new", 4, 1, 12)
_STEP = _Grade(rb"##\[group\]Run |Post job cleanup", 0, 1, 24)
_REPORT = _Grade(
    rb"Traceback \(most|FAILED|FAIL:|FAILURE|Fatal |panicked at|: (fatal )?error|_ (test|Test|ERROR)|\nE  |Z E  "
    rb"|Segmentation fault|Killed|<<< ERROR|Sanitizer|undefined reference",
    1,
    2,
    80,
)
_HINT = _Grade(
    rb"(?i)(error|fail(ed|ure)?|fatal|exception|timed out|abort(ed)?|denied|not found)[^a-z_]"
    rb"|\xe2\x9d\x8c|\xe2\x9c[\x95-\x98]",
    1,
    1,
    24,
)
_GRADES = (_VERDICT, _STEP, _REPORT, _HINT)
_TAIL_BLOCKS = 8
_SMALL_LOG_BYTES = 4 * 2**20  # a log of this size is kept whole


@dataclass(frozen=True)
class Scan:
    blocks: list[Block]  # in order, with gaps
    complete: bool  # False if the log held more reports of failure than are kept


class _Shelf:
    """The first and the last passages of one grade."""

    def __init__(self, grade: _Grade) -> None:
        self.grade = grade
        self.first: list[list[Block]] = []
        self.last: deque[list[Block]] = deque(maxlen=grade.quota)
        self.hits = 0
        self._open: list[Block] = []
        self._owed = 0

    def offer(self, recent: deque[Block], hit: bool) -> None:
        if hit:
            self._open, self._owed = list(recent)[-1 - self.grade.before :], self.grade.after
            (self.first if self.hits < self.grade.quota else self.last).append(self._open)
            self.hits += 1
        elif self._owed:
            self._open.append(recent[-1])
            self._owed -= 1


def scan(stream: BinaryIO, wanted: Callable[[bytes], bool] | None = None) -> Scan:
    """The blocks of `stream` worth reading, with those that the caller finds `wanted`."""
    shelves = [_Shelf(grade) for grade in _GRADES]
    requested = _Shelf(_REPORT)
    recent: deque[Block] = deque(maxlen=_TAIL_BLOCKS)
    scratch = hyperscan.Scratch(_database())  # one for each scan, since threads cannot share it
    hits: set[int] = set()
    whole: list[Block] = []

    def note(grade: int, *_: object) -> None:
        hits.add(grade)

    for block in _blocks(stream):
        recent.append(block)
        if block.offset < _SMALL_LOG_BYTES:
            whole.append(block)
        hits.clear()
        _database().scan(block.data, note, scratch=scratch)
        for grade, shelf in enumerate(shelves):
            shelf.offer(recent, grade in hits)
        if wanted:
            requested.offer(recent, wanted(block.data))

    if not recent or recent[-1] is whole[-1]:
        return Scan(whole, complete=True)
    kept = set(recent)
    for shelf in (*shelves, requested):
        kept.update(*shelf.first, *shelf.last)
    return Scan(sorted(kept), shelves[_GRADES.index(_REPORT)].hits <= 2 * _REPORT.quota)


@cache
def _database() -> hyperscan.Database:
    database = hyperscan.Database()
    database.compile(
        expressions=[grade.pattern for grade in _GRADES],
        ids=list(range(len(_GRADES))),
        flags=hyperscan.HS_FLAG_SINGLEMATCH,
    )
    return database


def _blocks(stream: BinaryIO) -> Iterator[Block]:
    offset, line = 0, 1
    while data := stream.read(_BLOCK_BYTES):
        data += stream.readline(_BLOCK_BYTES)
        if not offset:
            _require_text(data)
        yield Block(offset, line, data)
        offset += len(data)
        line += data.count(b"\n")


def _require_text(start: bytes) -> None:
    controls = len(start) - len(start.translate(None, _CONTROLS))
    if controls > len(start) / 20:
        raise BadInput("it is binary data or UTF-16, not a log; give the log as UTF-8 text")
