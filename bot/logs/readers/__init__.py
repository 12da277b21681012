"""One small reader for each tool. A reader takes a log and yields what it recognises.

Most logs come from a few tools, and a reader's patterns take longer to compile than a log does to
read. So each is loaded only for a log that has one of its marks.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

import re2

from bot.logs.sighting import Recovery, Sighting
from bot.logs.text import Log

Reader = Callable[[Log], Iterable[Sighting | Recovery]]

# Each with an RE2 pattern that matches wherever it could find anything.
# In both lists, the first reader to claim a line keeps it.
TEST_RUNNERS = {
    "ctest.read_retries": r"\*\*\*(?:Failed|Timeout|Exception)| FLAKY",
    "pytest.read": r"===|::|\.py\b|___|\+\+\+ Timeout",
    "unittest.read": r"(?:ERROR|FAIL|UNEXPECTED SUCCESS)(?: \[[\d.]+s\])?: ",
    "python.read_doctests": r"Failed example:",
    "pytorch.read": r"new process|Retrying|retrying|sccache comp|Command took|TIMED OUT"
    r"|CONSISTENTLY"
    r"|Received signal|Got exit code|accuracy=|graph_breaks=|(?:Error|Warning) \([A-Z_\d]+\) ",
    "gtest.read": r'\[ RUN|FAILED +\]|: FAILED:|ERROR: (?:CHECK|REQUIRE|test case)|error: in "',
    "ctest.read": r"Test +#\d|\d - .+ \(|\d/\d.* (?:FAIL|TIMEOUT|ERROR) |FAIL: "
    r"|//\S+ +(?:FAILED|TIMEOUT|FLAKY)",
    "cargo.read": r" stdout ----|\.\.\. FAILED|(?:FAIL|SIG[A-Z]+|TIMEOUT|ABORT|FLAKY \S+) \[",
    "jvm.read_tests": r"<<< |\[ERROR\]   |Flake| > .* FAILED|Testcase: |\d\) \S+\(",
    "tornadovm.read": r"Running test: |\[FAILED\]",
    "go.read_specs": r"\] \[[\d.]+ seconds\]|FAIL! -- ",
    "go.read": r"(?:---|===) FAIL: |goroutine \d",
    "javascript.read_tests": r"● |FAIL +\S|\d failing|\d\) .*\x{203a}|not ok \d",
    "xunit.read": r"#test_|\d\) \S|Failed \S.* \[|\.jl:|\*\*\* FAILED|── |\[E\]|: error: "
    r"|' FAILED \*"
    r"|what\(\): ",
    "linters.read_hooks": r"\.\.\.Failed",
}
# These also explain a failed test, from its output.
TOOLS = {
    "runner.read": r"timed out|exceeded|shutdown signal|lost communication|took longer"
    r"|with no output"
    r"|No output has|was cancel|exit code 1[234]",
    "python.read_fault_dumps": r"Fatal Python error|fatal exception|Timeout \(",
    "pytest.read_marked": r"(?m)^E(?:  |$)",
    "gtest.read_assertions": r"(?m)Failure$",
    "linters.read": r"\.(?:pyi?|ipynb):(?:cell \d+:)?\d+(?::\d+)?(?::| -) (?:error|[A-Z]+\d)"
    r"|eformat"
    r"|incorrectly sorted|Diff in |clang-format|\[warn\]| ==> |MD\d|\] \[\d\]|\.java:|PMD Failure"
    r"|\] (?:High|Medium|Low): | SC\d|[Cc]overage|\.rb:|\d +error +\S|finished with problems"
    r"|treated as error|strict mode|too many warnings",
    "compilers.read": r"(?:\b[Ee]rror|ERROR|fatal)(?:\[E\d+\]| \S+| *) ?:|\) ?: (?:\w+ )?error"
    r"|error TS"
    r"|CMake Error|\[(?:ERROR|error)\] |\.(?:go|pyx|pxd|kts?):|: (?:warning|note): |--> "
    r"|undefined ref|NV\S+-[SF]-"
    r"|multiple def|relocation |(?:ld|mold)(?:\.\w+)?: |Undefined symbols",
    "python.read_tracebacks": r"Traceback \(most",
    "python.read_syntax_errors": r"(?:Syntax|Indentation|Tab)Error: ",
    "native.read": r"Sanitizer|runtime error: |========= [A-Z][a-z]|==\d+== |terminat|Assertion "
    r"|ASSERT"
    r"|Check failed|access fault|HSA_STATUS|LLVM ERROR|F\d{4} |: F |#  [A-Z]|insufficient memory"
    r"|double free|(?:free|malloc)\(\): |stack smashing|Watchdog caught",
    "cargo.read_panics": r"panicked at",
    "cargo.read_errors": r"Caused by:",
    "jvm.read_builds": r"failed with message:|What went wrong|Failed to execute goal|BUILD FAILED",
    "jvm.read_traces": r"(?m)^\s+(?:at \S+\(|\.\.\. \d+ )",
    "javascript.read_traces": r"(?m)^\s+at ",
    "installers.read": r"ERROR: |conflict is caused|\x{d7} |error: |Because "
    r"|pyproject\.toml changed"
    r"|(?:NotFound|Unsatisfiable|HTTP)Error|ResolvePackage|E: |unmet dep|nothing provides|No match"
    r"|not solve for|Problem|npm |ERR_PNPM",
}


def readers_for(log: Log, *tables: Mapping[str, str]) -> Iterator[Reader]:
    names, marks = _marks()
    found = {
        names[number] for number in marks.Match("\n".join(log.lines).encode(errors="replace")) or ()
    }
    return (reader_named(name) for table in tables for name in table if name in found)


def reader_named(name: str) -> Reader:
    module, _, function = name.partition(".")
    reader: Reader = getattr(import_module(f"{__name__}.{module}"), function)
    return reader


@cache
def _marks() -> tuple[list[str], Any]:
    """One automaton finds them all in one pass."""
    patterns, marks = TEST_RUNNERS | TOOLS, re2.Set.SearchSet()
    for pattern in patterns.values():
        marks.Add(pattern.encode())
    marks.Compile()
    return list(patterns), marks
