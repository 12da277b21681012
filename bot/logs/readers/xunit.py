"""Minitest, RSpec, PHPUnit and .NET, which print a failed test's message under its name."""

import re
from collections.abc import Iterator

from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_MINITEST = re.compile(r"(?P<test>[A-Z][\w:]*#test_.+?)(?: \[\S+:\d+\])?:$")
_NUMBERED = re.compile(r"\s*\d+\) (?P<test>\S.*)")
_PHPUNIT_NAME = re.compile(r"[\w\\]+::\w")
_DOTNET = re.compile(r"\s+Failed (?P<test>\S+(?:\(.*\))?) \[.+\]$")
_LABEL = re.compile(r"\s*(?:Error Message:$|Failure/Error:)")
_END = re.compile(r"\s*(?:\d+\) |(?:Failure|Error):$|Failed\b|Finished in|FAILURES!|ERRORS!|##\[)")


def read(log: Log) -> Iterator[Sighting]:
    numbered = (
        (at, found)
        for at, found in log.find(_NUMBERED)
        if _PHPUNIT_NAME.match(found["test"]) or _LABEL.match(log[at + 1])
    )
    for at, found in (*log.find(_MINITEST), *log.find(_DOTNET), *numbered):
        report = range(at, log.until(_END, at + 2, 12))
        lines = log.filled(at + 1, report.stop)
        headline = next((index for index in lines if not log[index].endswith("Message:")), at)
        yield Sighting(headline, report, Weight.TEST, "xunit", found["test"], lines)
