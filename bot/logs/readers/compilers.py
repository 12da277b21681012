"""Compilers and linkers (gcc, clang, nvcc, hipcc, MSVC, rustc, javac, GHC), and CMake."""

import re
from collections.abc import Iterator

from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_PLACE = r"(?:[A-Za-z]:)?[^\s:(]+(?: [^\s:(]+){0,3}"
_ERROR = re.compile(
    r"(?=.*(?:rror|ERROR|fatal|\.(?:go|pyx|pxd|kts?):))"  # spares most lines the rest
    r"(?:##\[error\]|\s*(?:\d+>|cargo:warning=|npm (?:error|ERR!) ))?\s*(?:"
    rf"{_PLACE}:\d+(?::\d+)?: (?:fatal |internal compiler )?[Ee]rror(?: \w+)?: "  # gcc, clang
    rf"|.+?\(\d+(?:,\d+)*\) ?: (?:fatal |catastrophic )?error\b"  # nvcc, MSVC, tsc, C#
    rf"|{_PLACE}:\d+:\d+ - error TS"
    rf"|\[(?:ERROR|error)\] {_PLACE}:(?:\[\d+,\d+\]|\d+:\d+:) |e: \S+\.kts?:"  # Maven, sbt, Kotlin
    r"|\S+\.(?:go|pyx|pxd):\d+:\d+: (?!note|warning)"
    r"|(?:nvcc|ptxas|nvlink)\b.{0,200}?\b(?:fatal|error) +: "
    r"|\S*(?:cc1\w*|gcc|g\+\+|c\+\+|cc|clang|hipcc|icpx|gfortran)[-+\d]*: "
    r"(?:fatal |internal compiler )?error: (?!linker command|.*frontend command failed with exit)"
    r"|loc\(.*\): error: "  # MLIR
    r"|\S*meson\.build:\d+:\d+: ERROR: "
    r")"
)
# GHC gives only the place and a code, and the message below.
_ONLY_PLACE = re.compile(r"\S+:[\d:(),-]+: error:(?: \[[^\]]*\])*$")
_LINKER = re.compile(
    r".*: (?:undefined reference to |multiple definition of |relocation \w+ against "
    r"|relocation truncated to fit|(?:fatal )?error LNK(?!1120)\d+: )"
    r"|\s*\S*\b(?:ld|lld|mold)(?:\.\w+)?: (?:error: |cannot find |library .*not found|final link)"
    r"|\s*Undefined symbols for architecture"
)
_EXCERPT = re.compile(r"\s*(?:\d+ +)?\||\s+\S|.*: note: ")
_INCLUDED = re.compile(r"In file included from |\s+from \S+:\d|.*: +(?:In |in function|required )")
_RUSTC = re.compile(
    r"(?:##\[error\])?\s*(?:error(?:\[E\d+\])?: |[A-Z]+\d{3,4} |unformatted: |invalid-syntax: )"
)
_ARROW = re.compile(r"\s*--> \S+:\d")
_BLANK = re.compile(r"$")
_CMAKE = re.compile(r"(?:##\[error\])?\s*CMake Error(?P<block>(?: at | in ).*:$)?")
_CMAKE_END = re.compile(r"\s*(?:Call Stack|-- |CMake (?:Error|Warn))|\S")
_WARNING = re.compile(r".*:\d+: (?:warning|note): ")
_NOT_QUOTED = re.compile(r"(?!\s*(?:\d+ +)?\|)")


def read(log: Log) -> Iterator[Sighting]:
    for at, _ in log.find(_WARNING):  # the source that a warning quotes may say anything
        if (stop := log.until(_NOT_QUOTED, at + 1, 12)) > at + 1:
            yield Sighting.harmless(range(at + 1, stop))
    for at, _ in log.find(_ONLY_PLACE):
        report = _with_excerpt(log, at)
        yield Sighting(min(at + 1, report[-1]), report, Weight.BUILD, "compiler", None, report[:5])
    for at, _ in sorted((*log.find(_ERROR), *log.find(_LINKER)), key=lambda each: each[0]):
        report = _with_excerpt(log, at)
        evidence = [*range(at, report.stop)[:4], *range(report.start, at)[-1:]]
        yield Sighting(at, report, Weight.BUILD, "compiler", None, evidence, lead_in=3)
    for at, _ in log.find(_RUSTC):  # ruff and others have adopted its layout
        if _ARROW.match(log[at + 1]):
            yield Sighting(at, range(at, log.until(_BLANK, at, 30)), Weight.BUILD, "compiler")
    for at, found in log.find(_CMAKE):
        headline = at + 1 if found["block"] and log[at + 1] else at
        report = range(at, log.until(_CMAKE_END, headline + 1, 20))
        evidence, said = log.filled(at, report.stop), range(at, headline + 1)
        yield Sighting(headline, report, Weight.BUILD, "cmake", None, evidence, headline_lines=said)


def _with_excerpt(log: Log, at: int) -> range:
    """An error, with the includes that led to it, the source that it quotes, and its notes."""
    start, stop = at, at + 1
    while start > at - 12 and _INCLUDED.match(log[start - 1]):
        start -= 1
    while stop < at + 12 and _EXCERPT.match(log[stop]):
        if _ERROR.match(log[stop]) or _LINKER.match(log[stop]):
            break
        stop += 1
    return range(start, stop)
