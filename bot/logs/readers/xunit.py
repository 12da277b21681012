"""Runners that print a failed test's message under its name, or beside it."""

import re
from collections.abc import Iterator

from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_TITLES = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?P<test>[A-Z][\w:]*#test_.+?)(?: \[\S+:\d+\])?:$",  # Minitest
        r"\s*\d+\) (?P<test>[\w\\]+::\w.*)",  # PHPUnit
        r"\s+Failed (?P<test>\S+(?:\(.*\))?) \[.+\]$",  # .NET
        r"(?=.* at \S+\.jl:)(?:(?P<test>\S.*): )?(?:Test Failed|Error During Test) at ",  # Julia
        r"\[info\] +- (?P<test>.+) \*{3} FAILED \*{3}",  # ScalaTest
        r"\s*── (?:Failure|Error) \(.*?\): (?P<test>.+?) ─+$",  # testthat
        r"\s+\d+\) test (?P<test>.+ \([A-Z][\w.]*\))$",  # ExUnit
        r"(?:\d\d:\d\d )?\+\d+(?: ~\d+)? -\d+: (?!loading )(?P<test>.+) \[E\]$",  # Dart
    )
)
_NUMBERED = re.compile(r"\s*\d+\) (?P<test>\S.*)")
_RSPEC_LABEL = re.compile(r"\s*Failure/Error:")
_FAILED = re.compile(r"FAILED: (?P<test>\S+)$")  # a C++ test, or else ninja's target
_WHAT = re.compile(r"\s+what\(\): ")
_XCTEST = re.compile(r"\S+\.(?:swift|mm?):\d+: error: (?P<test>-\[.+?\]|\w+\.test\w*) : ")
_LIT = re.compile(r"\*{20} TEST '(?P<test>.+)' FAILED \*{20}")
_LIT_END = re.compile(r"\*{20}|##\[")
_PREAMBLE = re.compile(
    r"\s*(?:Error Message:$|Test threw exception$|Got exception outside|\S+\.exs:\d+$)"
)
_END = re.compile(
    r"\s*(?:\d+\) |(?:Failure|Error):$|Failed\b|Finished in|FAILURES!|ERRORS!|##\[|── |\[info\] +- "
    r"|\d\d:\d\d \+\d|Stacktrace:|(?:.*: )?(?:Test Failed|Error During Test) at )"
)


def read(log: Log) -> Iterator[Sighting]:
    rspec = (each for each in log.find(_NUMBERED) if _RSPEC_LABEL.match(log[each[0] + 1]))
    thrown = (each for each in log.find(_FAILED) if _WHAT.match(log[each[0] + 1]))
    titled = (each for title in _TITLES for each in log.find(title))
    for at, found in (*titled, *rspec, *thrown):
        report = range(at, log.until(_END, at + 2, 12))
        lines = log.filled(at + 1, report.stop)
        headline = next((index for index in lines if not _is_preamble(log, index)), at)
        yield Sighting(headline, report, Weight.TEST, "xunit", found["test"], [*lines, at])
    for at, found in log.find(_XCTEST):
        yield Sighting(at, range(at, at + 1), Weight.TEST, "xunit", found["test"])
    for at, found in log.find(_LIT):
        report = range(at, log.until(_LIT_END, at + 1, 2000))
        yield Sighting(at, report, Weight.TEST, "lit", found["test"], output=report[1:])


def _is_preamble(log: Log, index: int) -> bool:
    """Julia quotes the expression that threw before it says what was thrown."""
    return bool(_PREAMBLE.match(log[index])) or log[index - 1].endswith("Test threw exception")
