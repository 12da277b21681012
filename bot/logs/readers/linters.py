"""Linters, formatters, type checkers and documentation builders."""

import re
from collections.abc import Iterator

from bot.logs.failure import Frame
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_COMPLAINT = re.compile(
    r"(?:##\[error\]|Error: )?\s*(?:"
    r"\S+\.(?:pyi?|ipynb):(?:cell \d+:)?\d+:(?:\d+:)? (?:error: |[A-Z]+\d{3,4}\b)"  # mypy, flake8
    r"|\S+\.pyi?:\d+:\d+ - error: "  # pyright
    r"|[Ww]ould reformat:? \S|reformatted \S+\.\w+$|ERROR: \S+ Imports are incorrectly sorted"
    r"|Diff in \S+(?: at line |:)\d+|.*: code should be clang-formatted"  # rustfmt
    r"|\[warn\] \S+\.\w+$"  # prettier
    r"|\S+:\d+: \w+ ==> \w"  # codespell
    r"|\S+\.md:\d+(?::\d+)? (?:error )?MD\d+"
    r"|\S+:\d+:  .*  \[[\w/+]+\] \[\d\]$"  # cpplint
    r"|(?:\[(?:ant:)?checkstyle\] )?\[ERROR\] \S+\.java:\[?\d.*(?: \[\w+\]$|\] \(\w+\) )"
    r"|\[(?:WARNING|INFO)\] PMD Failure: |\[ERROR\] (?:High|Medium|Low): "  # and SpotBugs
    r"|\^-*\^? SC\d+|FAIL Required test coverage|(?:ERROR: )?Coverage failure: "
    r"|\S+\.rb:\d+:\d+: [CWEF]: "
    r")"
)
_ESLINT = re.compile(r"(?:##\[error\])?\s+(?P<line>\d+):\d+ +error +\S")
_PATH = re.compile(r"\S+\.\w+$")
_HOOK = re.compile(r"\S.*\.\.\.Failed$")
_NEXT_HOOK = re.compile(
    r".*\.{3,}(?:\(.*\))?(?:Passed|Failed|Skipped)$|##\[error\]Pro|pre-commit hook"
)
_SPHINX_WARNING = re.compile(r".*:(?:\d+:)? (?:WARNING|ERROR|CRITICAL): |WARNING: ")
_SPHINX_FAILED = re.compile(r"build finished with problems|.*arnings? treated as errors?")
_SPHINX_START = re.compile(r"Running Sphinx v")
_STRICT = re.compile(
    r"(?P<javac>.*warnings found and -Werror specified)|Aborted with \d+ warnings in strict mode"
    r"|ESLint found too many warnings"
)
_STRICT_WARNING = re.compile(
    r"\[WARNING\] \S+\.java:|\S+\.java:\d+: warning: |WARNING +- |\s+\d+:\d+ +warning "
)
_STRICT_REACH = 60


def read(log: Log) -> Iterator[Sighting]:
    for at, _ in log.find(_COMPLAINT):
        yield Sighting(at, range(at, at + 1), Weight.BUILD, "lint", lead_in=3)
    for at, found in log.find(_ESLINT):
        named = [index for index, _ in log.find(_PATH, at - 200, at)][-1:]
        frames = tuple(Frame(log[index], int(found["line"])) for index in named)
        yield Sighting(at, range(at, at + 1), Weight.BUILD, "lint", None, named, 3, frames=frames)
    yield from _sphinx(log)
    yield from _fatal_warnings(log)


def read_hooks(log: Log) -> Iterator[Sighting]:
    """pre-commit names the hook that failed, and then shows what it printed."""
    for at, _ in log.find(_HOOK):
        output = range(at + 1, log.until(_NEXT_HOOK, at + 1, 2000))
        evidence = log.filled(at, min(at + 8, output.stop))
        yield Sighting(at, range(at, at + 1), Weight.ERROR + 10, "hook", None, evidence, 0, output)


def _fatal_warnings(log: Log) -> Iterator[Sighting]:
    """javac, MkDocs and ESLint fail on warnings when told to, without calling them errors."""
    for end, found in log.find(_STRICT):
        reader = "compiler" if found["javac"] else "lint"
        for at, _ in log.find(_STRICT_WARNING, end - _STRICT_REACH, end):
            yield Sighting(at, range(at, at + 1), Weight.BUILD, reader, None, [end])


def _sphinx(log: Log) -> Iterator[Sighting]:
    """Its warnings matter only when it says that they failed the build."""
    start = 0
    for end, _ in log.find(_SPHINX_FAILED):
        start = max((at for at, _ in log.find(_SPHINX_START, start, end)), default=end)
        for at, _ in log.find(_SPHINX_WARNING, start, end):
            yield Sighting(at, range(at, at + 1), Weight.BUILD, "lint", None, [end])
        if log[end].endswith("error:") and log[end + 1]:
            yield Sighting(end + 1, range(end, end + 2), Weight.BUILD, "lint", None, [end])
        start = end
