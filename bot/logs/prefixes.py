"""Learns what a launcher, a logger or a CI system puts before a log's lines, from those lines."""

import re
from collections import Counter
from itertools import compress, count

from bot.lazy_pattern import lazy_pattern

_MOST_PREFIXES = 20
_SAMPLE = 400
_NEARLY_ALL = 0.8
# What a tool prints at the very start of a line, so that anything before it is a prefix.
_LANDMARK = lazy_pattern(
    r"(?P<prefix>.{2,200}?)"
    r"(?:Traceback \(most recent call last\):|(?<!=)={3,} (?:test session starts|FAILURES) =+"
    r"|\[ RUN {6}\] \S+|(?<![=-])(?:={70}|-{70}))$"
)
_LANDMARK_ENDS = ("last):", "===", "---")
_MARGIN = lazy_pattern(r"E {3}|[\s|+│]*(?:E\s+|Exception Group |Original )?[\s|+]*$")
_CLOCK = lazy_pattern(r".{0,30}?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?\]?:?(?: |$)")
# A rank, a host, a pod or a step, but not a count of progress.
_LABEL = lazy_pattern(
    r"[ :\t]{0,3}(?:[\w-]{0,40}\d:|\[(?![\d ]+[%/])(?=[^\]]*[\d/])[^\]]{1,60}\]:?)(?: |$)"
)
_VARYING = lazy_pattern(r"\s*\d+|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b")
_LEVEL = lazy_pattern(r"(?i:\b(?:error|critical|fatal|err)\b)|\b[EF]\d{4}\b|: [EF] ")
QUIET_LEVEL = lazy_pattern(r"\b(?:INFO|DEBUG|WARN(?:ING)?|[IWV]\d{4})\b")
_CTEST = lazy_pattern(r".*Test +#\d+: ")  # its reader needs the numbers that it puts before lines
_DOCKER_RECAP = lazy_pattern(r" > \[.*\] RUN .*:$")
_DOCKER_SECONDS = lazy_pattern(r"\d+\.\d+(?: |$)")


def strip_learned(lines: list[str]) -> None:
    """A prefix that tells a message's level stays, except before the traceback of an error."""
    strip_common(lines, _CLOCK)
    if not _has_ctest(lines):
        strip_common(lines)
    learned: set[re.Pattern[str]] = set()
    for at in [at for at, e in enumerate(lines) if e.endswith(_LANDMARK_ENDS) or "[ RUN " in e]:
        if not (prefix := _prefix_at(lines, at)):
            continue
        if _LEVEL.search(lines[at]):
            _strip_block(lines, prefix, at)
        elif prefix not in learned and len(learned) < _MOST_PREFIXES:
            learned.add(prefix)
            _strip(lines, prefix, range(len(lines)))
    for at in list(compress(count(), map(_DOCKER_RECAP.match, lines))):
        _strip_block(lines, _DOCKER_SECONDS, at + 1)


def strip_common(lines: list[str], form: re.Pattern[str] = _LABEL) -> None:
    """Removes a prefix of this form if nearly all lines have it."""
    sample = [line for line in lines[:: len(lines) // _SAMPLE + 1] if line and line[:3] != "##["]
    shapes = Counter(_shape(found[0]) for found in map(form.match, sample) if found)
    for shape, times in shapes.most_common(1):
        has_level = QUIET_LEVEL.search(shape) or _LEVEL.search(shape)
        if times >= max(_NEARLY_ALL * len(sample), 3) and not has_level:
            _strip(lines, re.compile(shape), range(len(lines)))


def _has_ctest(lines: list[str]) -> bool:
    return any(_CTEST.match(line) for line in lines if "Test " in line)


def _prefix_at(lines: list[str], at: int) -> re.Pattern[str] | None:
    """Text that only ran into a landmark does not begin the next lines too."""
    found = _LANDMARK.match(lines[at])
    if not found or _MARGIN.match(text := found["prefix"]) or QUIET_LEVEL.search(text):
        return None
    if re.fullmatch(r"\d+: *", text) and _has_ctest(lines):
        return None
    prefix = re.compile(_shape(text))
    return prefix if sum(map(bool, map(prefix.match, lines[at + 1 : at + 5]))) >= 2 else None


def _shape(prefix: str) -> str:
    """A pattern for the prefix with other numbers. Of the spaces after it, only one is its own."""
    text = prefix.rstrip()
    varying = [r"\s*\d+" if each[-1].isdigit() else r"\w{3}" for each in _VARYING.findall(text)]
    fixed = map(re.escape, _VARYING.split(text))
    pattern = "".join(a + b for a, b in zip(fixed, [*varying, ""], strict=True))
    return pattern + (r"(?:\s|$)" if text != prefix else "")


def _strip(lines: list[str], prefix: re.Pattern[str], within: range) -> None:
    for at in within:
        if found := prefix.match(lines[at]):
            lines[at] = lines[at][found.end() :]


def _strip_block(lines: list[str], prefix: re.Pattern[str], start: int) -> None:
    stop = start
    while any(map(prefix.match, lines[stop : stop + 3])):  # others may get a line in between
        stop += 1
    _strip(lines, prefix, range(start, stop))
