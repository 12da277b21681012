"""Keeps the parts of a log that may matter, in one pass and in bounded memory.

The log is cut into blocks, and Hyperscan grades each by the alarming words in it. Python does the
same small amount of work for every block, so a log made of errors scans as fast as a clean one.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

from bot.errors import BadInput
from bot.logs.streams import Readable

_BLOCK_BYTES = 32 * 2**10
_SMALL_LOG_BYTES = 4 * 2**20  # a log of this size is kept whole
_TAIL_BLOCKS = 3
_BATCH = 32  # blocks
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1b"))


class Block(NamedTuple):
    offset: int
    first_line: int
    data: bytes


@dataclass(frozen=True)
class _Grade:
    words: str  # literal, and parted by `|`: Hyperscan compiles literals forty times faster
    before: int  # how many blocks around a hit are kept with it
    after: int
    quota: int  # hits kept from the start of the log, and as many again from its end


_VERDICT = _Grade(
    "##[error]|FAILED CONSISTENTLY|tests failed |succeeded in new|BUILD SUCCESS|Flakes:",
    before=2,
    after=1,
    quota=12,
)
_STEP = _Grade("##[group]Run |Post job cleanup", before=0, after=1, quota=12)
_CRASH = _Grade(
    "Traceback (most|Fatal |panicked at|Segmentation fault|Killed|Sanitizer|terminate called"
    "|Command took|***Timeout|+ Timeout +",
    before=1,
    after=1,
    quota=16,
)
_REPORT = _Grade(
    "FAILED|FAIL:|FAILURE|: error|: fatal error|_ test|_ Test|E   |RERUN|<<< ERROR|***Failed"
    "|undefined reference|CMake Error|Test Failed at|Error During Test",
    before=1,
    after=1,
    quota=50,
)
_HINT = _Grade(
    "rror:|rror]|ERROR|ailed|FAIL|FATAL|atal:|xception|timed out|denied|not found|❌",
    before=0,
    after=1,
    quota=12,
)
_GRADES = (_VERDICT, _STEP, _CRASH, _REPORT, _HINT)


@dataclass(frozen=True)
class Scan:
    blocks: list[Block]  # in order, with gaps
    complete: bool  # False if the log held more reports of failure than are kept
    whole: bool = False


class _Shelf:
    """The first and the last passages of one grade."""

    def __init__(self, grade: _Grade) -> None:
        self.grade = grade
        self.first: list[list[Block]] = []
        self.last: deque[list[Block]] = deque(maxlen=grade.quota)
        self.hits = 0
        self._open: list[Block] = []
        self.owed = 0

    def offer(self, recent: deque[Block], hit: bool) -> None:
        if hit:
            self._open, self.owed = list(recent)[-1 - self.grade.before :], self.grade.after
            (self.first if self.hits < self.grade.quota else self.last).append(self._open)
            self.hits += 1
        elif self.owed:
            self._open.append(recent[-1])
            self.owed -= 1


def scan(stream: Readable, wanted: Callable[[Block], bool] | None = None) -> Scan:
    """The blocks of `stream` worth reading, with those that the caller finds `wanted`."""
    blocks = _blocks(stream)
    start = list(_until_large(blocks))
    if not start or start[-1].offset < _SMALL_LOG_BYTES:
        return Scan(start, complete=True, whole=True)
    shelves = [_Shelf(grade) for grade in _GRADES]
    requested = _Shelf(_HINT)
    recent: deque[Block] = deque(maxlen=_TAIL_BLOCKS)
    for block, hits in _graded(chain(start, blocks)):
        recent.append(block)
        for grade, shelf in enumerate(shelves):
            if grade in hits or shelf.owed:
                shelf.offer(recent, grade in hits)
        if wanted:
            requested.offer(recent, wanted(block))
    kept = set(recent)
    for shelf in (*shelves, requested):
        kept.update(*shelf.first, *shelf.last)
    return Scan(sorted(kept), shelves[_GRADES.index(_REPORT)].hits <= 2 * _REPORT.quota)


def _until_large(blocks: Iterator[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if block.offset >= _SMALL_LOG_BYTES:
            return


def _graded(blocks: Iterator[Block]) -> Iterator[tuple[Block, set[int]]]:
    """Each with the grades of its words.

    Most of a large log has none. Another thread finds that out for many blocks at once, while
    this one reads the next.
    """
    from concurrent.futures import ThreadPoolExecutor

    import hyperscan  # most logs are small, and start-up time counts

    database = _database()
    ours, theirs = hyperscan.Scratch(database), hyperscan.Scratch(database)  # one for each thread

    def grades(data: bytes, scratch: object) -> set[int]:
        hits: set[int] = set()
        database.scan(data, _note, context=hits, scratch=scratch)
        return hits

    batches = iter(lambda: list(islice(blocks, _BATCH)), [])
    with ThreadPoolExecutor(1) as other:
        begun = (
            (batch, other.submit(grades, b"".join(each.data for each in batch), theirs))
            for batch in batches
        )
        current = next(begun, None)
        while current:
            (batch, pending), current = current, next(begun, None)
            hits = pending.result()
            yield from ((block, hits and grades(block.data, ours)) for block in batch)


def _note(grade: int, _start: int, _end: int, _flags: int, hits: Any) -> None:
    hits.add(grade)


@cache
def _database() -> Any:
    import hyperscan

    words = [(word, id) for id, grade in enumerate(_GRADES) for word in grade.words.split("|")]
    database = hyperscan.Database()
    database.compile(
        expressions=[word.encode() for word, _ in words],
        ids=[id for _, id in words],
        flags=hyperscan.HS_FLAG_SINGLEMATCH,
        literal=True,
    )
    return database


def _blocks(stream: Readable) -> Iterator[Block]:
    """Blocks end with a line, unless the line is longer than a block."""
    offset, line, rest = 0, 1, b""
    while data := rest + (more := stream.read(_BLOCK_BYTES)):
        if more and len(data) < _BLOCK_BYTES:  # a download gives what it has so far
            rest = data
            continue
        end = (data.rfind(b"\n") + 1 if more else 0) or len(data)
        data, rest = data[:end], data[end:]
        if not offset:
            _require_text(data)
        yield Block(offset, line, data)
        offset += end
        line += end - len(data.replace(b"\n", b""))  # three times as fast as `count`


def _require_text(start: bytes) -> None:
    controls = len(start) - len(start.translate(None, _CONTROLS))
    if controls > len(start) / 20:
        raise BadInput("it is binary data, not a log; give the log as UTF-8 text")
