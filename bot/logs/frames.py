"""The places in the source that a report names."""

import re
from collections.abc import Sequence

from bot.lazy_pattern import lazy_pattern
from bot.logs.failure import Frame

_MAX_FRAMES = 120
_FILE = r"(?P<file>(?:[A-Za-z]:)?[\w./\\@+~-]*\.[A-Za-z][\w+]{0,5})"
_LINE = r"(?P<line>\d{1,9})"
_OUTERMOST_FIRST = tuple(
    lazy_pattern(pattern)
    for pattern in (
        rf'[E|\s]*File "(?P<file>[^"]+)", line {_LINE}(?:, in (?P<function>\S+))?$',
        rf"{_FILE}:{_LINE}: in (?P<function>\S+)$",  # pytest's short style
        # pytest's long style, compilers, linters, gtest, go and Rust
        r"(?:\[\w+\] |##\[error\]|.* panicked at |In file included from "
        r"|\s*--> |\s*from |\s*\u276f |\s*)"
        rf"{_FILE}(?::\[?|\((?=[\d,]+\) ?:)){_LINE}(?:[:,)]|$| \+0x)",
        rf"CMake Error at {_FILE}:{_LINE}",
    )
)
_INNERMOST_FIRST = tuple(
    lazy_pattern(pattern)
    for pattern in (
        rf'\s*File "(?P<file>[^"]+)", line {_LINE} in (?P<function>\S+)$',  # faulthandler
        rf"\s*at (?:(?P<function>[^(]+?) ?\()?(?:file://)?{_FILE}:{_LINE}",  # JVM, Node and Rust
        rf"\s*#\d+ +0x\w+ in (?P<function>.+) {_FILE}:{_LINE}",  # sanitizers
    )
)
_DEFINITION = lazy_pattern(r"\s*(?:async )?def (\w+)\(")
_MACHINE_PATH = lazy_pattern(
    r"^(?=(?:[A-Za-z]:)?[/\\]\w[^:\[]*\.\w+(?:::|$))(?:"
    r"[^\[]*?[/\\](?:_?work|__w|a)[/\\]([\w.-]+)[/\\]\1[/\\]|[^\[]*?/workspace/"
    r"|[^\[]*?[/\\](?=tests?[/\\])|[^\[]*[/\\])"
)
_NUMBERED = lazy_pattern(r"[:(\[]\d|line \d")


def frames_in(lines: Sequence[str]) -> tuple[Frame, ...]:
    """Outermost first, in whichever order the runtime prints them."""
    outer: list[Frame] = []
    inner: list[Frame] = []
    defined = None  # pytest's long style prints a function's source, and then its place
    for line in lines:
        if definition := _DEFINITION.match(line):
            defined = defined or definition[1]
        elif not _NUMBERED.search(line):
            continue
        elif frame := _frame(line, _INNERMOST_FIRST, None):
            inner.append(frame)
        elif frame := _frame(line, _OUTERMOST_FIRST, defined):
            outer.append(frame)
            defined = None
    return tuple(dict.fromkeys([*outer, *reversed(inner)]))[-_MAX_FRAMES:]


def without_machine_path(test: str) -> str:
    """A test's id from the checkout on, or else from its folder of tests, or its file."""
    return _MACHINE_PATH.sub("", test)


def _frame(line: str, patterns: Sequence[re.Pattern[str]], function: str | None) -> Frame | None:
    for pattern in patterns:
        if found := pattern.match(line):
            function = found.groupdict().get("function") or function
            return Frame(found["file"], int(found["line"]), function)
    return None
