"""Compilers and linkers (gcc, clang, nvcc, hipcc, MSVC, rustc, javac, GHC), and CMake."""

import re
from collections.abc import Iterator

from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_PLACE = r"(?:[A-Za-z]:)?[^\s:(]+(?: [^\s:(]+){0,3}"
_ERROR = re.compile(
    r"(?=.*(?:rror|ERROR|fatal|-[SF]-|\.(?:go|pyx|pxd|kts?):))"  # spares most lines the rest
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
    r"|NV(?:FORTRAN|C\+\+)-[SF]-\d"
    # Bazel, unless a command failed, which says why itself.
    r"|ERROR: \S+/(?:BUILD|WORKSPACE|\w+\.(?:bzl|bazel)):\d+:\d+: (?!.*\bfailed\b|.*:$)"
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
_CARET = re.compile(r" *\^~*$")
_INCLUDED = re.compile(r"In file included from |\s+from \S+:\d|.*: +(?:In |in function|required )")
_RUSTC = re.compile(
    r"(?:##\[error\])?\s*(?:error(?:\[E\d+\])?: |[A-Z]+\d{3,4} |unformatted: |invalid-syntax: )"
)
_ARROW = re.compile(r"\s*--> \S+:\d")
_BLANK = re.compile(r"$")
_CMAKE = re.compile(r"(?:##\[error\])?\s*CMake Error(?P<block>(?: at | in ).*:$)?")
_CMAKE_END = re.compile(r"\s*(?:Call Stack|-- |CMake (?:Error|Warn))|\S")
_NO_PACKAGE = re.compile(r"\s*Could not find a package configuration file")
_TOOL_FAILED = re.compile(r"(?i)\bfail")
_TOOL_ERROR = re.compile(r"\s*(?:\w+Error|fatal|error): ")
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
        yield _cmake(log, at, at + 1 if found["block"] and log[at + 1] else at)


def is_link_error(line: str) -> bool:
    return bool(_LINKER.match(line))


def _cmake(log: Log, at: int, message: int) -> Sighting:
    """CMake wraps a message over lines, and may only pass on the failure of a tool that it ran."""
    stop = log.until(_CMAKE_END, message + 1, 200)
    report = range(at, min(stop, message + 21))
    if (package := log.until(_NO_PACKAGE, message, stop - message)) in report:
        message = package
    paragraph = range(message, min(log.until(_BLANK, message, 3), report.stop))
    said = [at, *paragraph] if message > at else [at]
    quotes = any(log.find(_ERROR, message, stop))
    relays = _TOOL_FAILED.search(log[message]) and any(log.find(_TOOL_ERROR, at - 4, at))
    weight = Weight.ERROR - 5 if quotes or relays else Weight.BUILD
    evidence = [at, *log.filled(message, report.stop)]
    return Sighting(message, report, weight, "cmake", None, evidence, headline_lines=said)


def _with_excerpt(log: Log, at: int) -> range:
    """An error, with the includes that led to it, the source that it quotes, and its notes."""
    start, stop = at, at + 1 + bool(_CARET.match(log[at + 2]))  # javac indents no source
    while start > at - 12 and _INCLUDED.match(log[start - 1]):
        start -= 1
    while stop < at + 12 and _EXCERPT.match(log[stop]):
        if _ERROR.match(log[stop]) or _LINKER.match(log[stop]):
            break
        stop += 1
    return range(start, stop)
