"""Keeps the parts of a log that may matter, in one pass and in bounded memory.

The log is cut into blocks, and each is graded by the alarming words in it. Python does the same
small amount of work for every block, and none for a line.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from bot.errors import BadInput
from bot.logs.streams import Readable

_BLOCK_BYTES = 32 * 2**10
_SMALL_LOG_BYTES = 4 * 2**20  # a log of this size is kept whole
_TAIL_BLOCKS = 3
_BATCH_BYTES = 2**20  # a batch is cut into blocks only if it or a neighbour has alarming words
_READ_AHEAD = 2  # batches
_START_BYTES = 4096
_CONTROLS = bytes(set(range(32)) - set(b"\a\b\t\n\v\f\r\x1b"))


class Block(NamedTuple):
    offset: int
    first_line: int
    data: bytes


class _Grade(NamedTuple):
    words: str  # literal, and parted by `|`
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
_WORDS = tuple(word for grade in _GRADES for word in grade.words.split("|"))
# A text that has any word has one of these, and fewer are found faster.
_SHORTEST = tuple(word for word in _WORDS if sum(part in word for part in _WORDS) == 1)


class Scan(NamedTuple):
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
    batches = _batches(stream)
    start = list(_until_large(batches))
    if sum(len(each.data) for each in start) <= _SMALL_LOG_BYTES:
        return Scan(list(_cut(start)), complete=True, whole=True)
    shelves = [_Shelf(grade) for grade in _GRADES]
    requested = _Shelf(_HINT)
    recent: deque[Block] = deque(maxlen=_TAIL_BLOCKS)
    skipped: deque[Block] = deque(maxlen=2)  # the last may be shorter than a tail
    bytes(16 * _BATCH_BYTES)  # once glibc has freed this, it keeps a batch's pages for the next
    for batch, is_alarming in _screened(chain(start, batches)):
        if not (is_alarming or wanted or any(shelf.owed for shelf in shelves)):
            skipped.append(batch)
            continue
        recent.extend(_cut(skipped))
        skipped.clear()
        for block in _cut([batch]):
            recent.append(block)
            hits = _grades(block.data) if is_alarming else set()
            for grade, shelf in enumerate(shelves):
                if grade in hits or shelf.owed:
                    shelf.offer(recent, grade in hits)
            if wanted:
                requested.offer(recent, wanted(block))
    recent.extend(_cut(skipped))
    kept = set(recent)
    for shelf in (*shelves, requested):
        kept.update(*shelf.first, *shelf.last)
    return Scan(sorted(kept), shelves[_GRADES.index(_REPORT)].hits <= 2 * _REPORT.quota)


def _until_large(batches: Iterator[Block]) -> Iterator[Block]:
    for batch in batches:
        yield batch
        if batch.offset + len(batch.data) > _SMALL_LOG_BYTES:
            return


def _screened(batches: Iterator[Block]) -> Iterator[tuple[Block, bool]]:
    """Each with whether it has any alarming word.

    Most of a large log has none. Another thread finds that out, while this one reads on.
    """
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(1) as other:
        pending: deque[tuple[Block, Future[bool]]] = deque()
        for batch in batches:
            pending.append((batch, other.submit(_is_alarming, batch.data)))
            if len(pending) > _READ_AHEAD:
                done, answer = pending.popleft()
                yield done, answer.result()
        yield from ((done, answer.result()) for done, answer in pending)


def _is_alarming(data: bytes) -> bool:
    """Its start is tried first, since a search lists every match."""
    return any(map(_finder(_SHORTEST), (data[:_START_BYTES], data)))


def _grades(data: bytes) -> set[int]:
    found = set(map(itemgetter(0), _finder(_WORDS)(data)))
    return set().union(*map(_grades_of, found))


@cache
def _grades_of(number: int) -> set[int]:
    """A word's own, and those of the words within it, which are not found separately."""
    word = _WORDS[number]
    return {
        place
        for place, grade in enumerate(_GRADES)
        if any(part in word for part in grade.words.split("|"))
    }


@cache
def _finder(words: tuple[str, ...]) -> Callable[[bytes], list[tuple[int, int, int]]]:
    """It gives each match: the word's number, its start and its end."""
    from ahocorasick_rs import BytesAhoCorasick, MatchKind  # most logs are small

    # Only a search for matches that don't overlap uses the CPU's vector instructions.
    automaton = BytesAhoCorasick([word.encode() for word in words], MatchKind.LeftmostLongest)
    return automaton.find_matches_as_indexes


def _batches(stream: Readable) -> Iterator[Block]:
    """Large blocks. Each ends with a line, unless the line is longer than it."""
    offset, line, size = 0, 1, 0
    parts: list[bytes | memoryview] = []
    while (more := stream.read(_BATCH_BYTES)) or size:
        size += len(more)
        if more and size < _BATCH_BYTES:  # a download gives what it has so far
            parts.append(more)
            continue
        if more and len(parts) > 1:
            more, parts = b"".join([*parts, more]), []
        end = more.rfind(b"\n") + 1 or len(more)
        data = b"".join([*parts, memoryview(more)[:end]])
        parts, size = [more[end:]], len(more) - end
        if not offset:
            _require_text(data[:_BLOCK_BYTES])
        yield Block(offset, line, data)
        offset += len(data)
        line += _count_lines(data)


def _cut(batches: Iterable[Block]) -> Iterator[Block]:
    """Small blocks, which end in the same way."""
    for offset, line, data in batches:
        start = 0
        while start < len(data):
            end = start + _BLOCK_BYTES
            if end < len(data):
                end = data.rfind(b"\n", start, end) + 1 or end
            yield Block(offset + start, line, part := data[start:end])
            start, line = end, line + _count_lines(part)


def _count_lines(data: bytes) -> int:
    return len(data) - len(data.replace(b"\n", b""))  # three times as fast as `count`


def _require_text(start: bytes) -> None:
    controls = len(start) - len(start.translate(None, _CONTROLS))
    if controls > len(start) / 20:
        raise BadInput("it is binary data, not a log; give the log as UTF-8 text")
