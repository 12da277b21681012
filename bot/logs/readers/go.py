"""`go test`, Ginkgo, and Go's panics."""

import re
from collections.abc import Iterator

from bot.logs.cues import weigh
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_MAX_OUTPUT = 500
_FAIL = re.compile(r"\s*(?:---|===) FAIL: (?:\S+ )??(?P<test>\S+) \((?:[\d.]+s|re-run)")
_EVENT = re.compile(
    r"\s*(?:--- (?:FAIL|PASS|SKIP)|=== [A-Z]+)|(?:FAIL|PASS|ok|DONE)\b|##\[error\]P"
)
_RUN = re.compile(r"=== (?:RUN|CONT|NAME) +(?P<test>\S+)")
_LOGGED = re.compile(r"(?:##\[error\])?\s+\S+\.go:\d+:")
_TESTIFY = re.compile(r"\s+Error: +\t")
_PANIC = re.compile(r"(?:panic|fatal error): |WARNING: DATA RACE")
_GOROUTINE = re.compile(r"goroutine \d+ |.* by goroutine \d")
_SPEC = re.compile(r"(?:• )?\[(?:FAILED|PANICKED|TIMEDOUT)\] \[[\d.]+ seconds\]")
_SPEC_END = re.compile(r"-{30}$|Summarizing \d|##\[")
_SPEC_MESSAGE = re.compile(r"  \[(?:FAILED|PANICKED|TIMEDOUT)\] (?!in \[)")
_SPEC_PREAMBLE = re.compile(r".*\] (?:Unexpected error:|Test Panicked|Expected success, but .*:)$")
_SPEC_REASON = re.compile(r"\s+(?!<\*|In \[)\S")
_SUITE_FAILED = re.compile(r"FAIL! -- \d+ Passed")


def read_specs(log: Log) -> Iterator[Sighting]:
    """Ginkgo runs a whole suite as one Go test, whose own failure adds nothing."""
    for at, _ in log.find(_SPEC):
        report = range(at, log.until(_SPEC_END, at + 1, _MAX_OUTPUT))
        message = next((index for index, _ in log.find(_SPEC_MESSAGE, at, report.stop)), at)
        headline = message
        if _SPEC_PREAMBLE.match(log[message]):
            reasons = log.find(_SPEC_REASON, message + 1, report.stop)
            headline = next((index for index, _ in reasons), message)
        test = log[at + 1].strip()
        evidence = log.filled(message, report.stop)
        yield Sighting(headline, report, Weight.TEST, "ginkgo", test, evidence)
    for at, _ in log.find(_SUITE_FAILED):
        for result, _ in log.find(_FAIL, at, at + 3):
            yield Sighting.harmless(range(result, result + 1))


def read(log: Log) -> Iterator[Sighting]:
    failures = list(log.find(_FAIL))
    parents = {found["test"].rpartition("/")[0] for _, found in failures}
    resumed = {found["test"]: at for at, found in log.find(_RUN)} if failures else {}
    for at, found in failures:
        test = found["test"]
        report = range(at, log.until(_EVENT, at + 1, _MAX_OUTPUT))
        if len(report) == 1 and (start := resumed.get(test, at)) < at:  # -v prints it earlier
            report = range(start, log.until(_EVENT, start + 1, _MAX_OUTPUT))
        if len(report) > 1 or test not in parents:
            yield Sighting(_headline(log, report, at), report, Weight.TEST, "go", test)
    for at, _ in log.find(_PANIC):
        if any(log.find(_GOROUTINE, at, at + 12)):
            yield Sighting(at, range(at, log.until(_EVENT, at + 1, 60)), Weight.TEST, "go")


def _headline(log: Log, report: range, result: int) -> int:
    """`t.Log` and `t.Error` print alike, so take the most alarming message, or else the last."""
    for pattern in (_PANIC, _TESTIFY):
        for at, _ in log.find(pattern, report.start, report.stop):
            return at + 1 if log[at].endswith("error:") and at + 1 in report else at
    logged = [at for at, _ in log.find(_LOGGED, report.start, report.stop)]
    at = max(reversed(logged), key=lambda index: weigh(log[index]), default=result)
    return at + 1 if log[at].endswith(":") and at + 1 in report else at
