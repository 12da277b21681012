"""Jest, Vitest, Mocha, Playwright, TAP, and Node's stack traces."""

import re
from collections.abc import Iterator

from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_MAX_REPORT = 120
_MARK = r"(?:##\[error\])?"
_JEST = re.compile(rf"{_MARK}\s*● (?!Console$|Validation Warning|Deprecation)(?P<test>.+)")
_VITEST = re.compile(r" FAIL  (?:\|\S+\| +)?(?P<test>\S+\.\w+ (?:> .+|\[ .+ \]))")
_FILE = re.compile(r" ?FAIL +(?:\S+ )??(?P<test>\S+\.[cm]?[jt]sx?)(?: \(.*\))?$")
_MOCHA_TOTAL = re.compile(r"\s+\d+ failing$")
_NUMBERED = re.compile(r"\s+\d+\) (?P<test>\S.*)")
_PLAYWRIGHT = re.compile(r"\s+\d+\) (?P<test>(?:\[.+?\] \u203a )?\S+:\d+:\d+ \u203a .+?)[ ─]*$")
_END = re.compile(
    rf"{_MARK}\s*(?:● |\d+\) \S|(?:PASS|FAIL) |Test Suites: |Test Files |⎯⎯|Summary of all|npm )"
    r"|##\[error\]Process"
)
_TAP = re.compile(r"\s*not ok \d+ (?:- )?(?P<test>(?!.*# (?:TODO|SKIP)).+)")
_TAP_END = re.compile(r"\s*(?:\.\.\.$|(?:not )?ok \d|1\.\.\d)")
_TAP_MESSAGE = re.compile(r"\s+(?:error|message|stack): ")
_ERROR = re.compile(rf"{_MARK}\s*(?:Uncaught )?\[?\w*(?:Error|Exception)(?: \[\w+\])?: ")
_FRAME = re.compile(r"\s+at .*(?::\d+:\d+|<anonymous>)\)?(?: \{)?$")
_NOT_FRAME = re.compile(r"(?!\s+at )")
_RUNNER_SUMMARY = re.compile(r"Test Suites: |Tests: ")


def read_tests(log: Log) -> Iterator[Sighting]:
    jest = list(log.find(_JEST))
    if not any(log.find(_RUNNER_SUMMARY)) and not any(log.find(_FILE)):
        jest = []  # systemd and others use the same bullet
    for at, found in (*jest, *log.find(_VITEST), *log.find(_PLAYWRIGHT)):
        start = at + 1
        while _VITEST.match(log[start]) and start < at + _MAX_REPORT:  # tests that share an error
            start += 1
        test = found["test"]
        if test == "Test suite failed to run" and (file := log.last(_FILE, at, _MAX_REPORT)):
            test = file["test"]
        yield _sighting(log, at, start, test)
    if not jest:
        for at, found in log.find(_FILE):
            yield _sighting(log, at, at + 1, found["test"])
    yield from _mocha(log)
    yield from _tap(log)


def read_traces(log: Log) -> Iterator[Sighting]:
    for at, _ in log.find(_ERROR):
        frames = log.until(_FRAME, at + 1, 8)
        if _FRAME.match(log[frames]):
            report = range(at, log.until(_NOT_FRAME, frames, _MAX_REPORT))
            uncaught = "^" in (log[at - 1].strip()[:1], log[at - 2].strip()[:1])
            yield Sighting(at, report, Weight.FATAL if uncaught else Weight.ERROR + 4, "node")


def _sighting(log: Log, title: int, start: int, test: str) -> Sighting:
    report = range(title, log.until(_END, start, _MAX_REPORT))
    lines = log.filled(start, report.stop) or [title]
    at = next((index for index in lines[:3] if _ERROR.match(log[index])), lines[0])
    evidence = [index for index in lines if index >= at]
    return Sighting(at, report, Weight.TEST, "javascript", test, evidence)


def _mocha(log: Log) -> Iterator[Sighting]:
    """After the count of failures, each is numbered, with its suites on lines of their own."""
    for total, _ in log.find(_MOCHA_TOTAL):
        at = log.until(_NUMBERED, total, 6)
        while found := _NUMBERED.match(log[at]):
            last = next((i for i in range(at, at + 8) if log[i].endswith(":")), at)
            names = [found["test"], *(log[index].strip() for index in range(at + 1, last + 1))]
            sighting = _sighting(log, at, last + 1, " ".join(names).removesuffix(":"))
            yield sighting
            at = sighting.report.stop


def _tap(log: Log) -> Iterator[Sighting]:
    for at, found in log.find(_TAP):
        report = range(at, log.until(_TAP_END, at + 1, _MAX_REPORT))
        if any("subtestsFailed" in log[index] for index in report):
            yield Sighting.harmless(report)
            continue
        message = next((index for index, _ in log.find(_TAP_MESSAGE, at, report.stop)), at)
        output = report[1:] if message == at or log[message].endswith("|-") else range(0)
        headline = at if output else message
        yield Sighting(headline, report, Weight.TEST, "tap", found["test"], output=output)
