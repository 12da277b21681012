"""GoogleTest, and the other C++ test frameworks: Catch2, doctest and Boost.Test."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bot.logs.readers.native import KERNEL_FAULT
from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.text import Log

_MAX_OUTPUT = 2000
_RANK = r"(?:\d+: )?"  # `ctest -V` puts the test's number before each line
_RUN = re.compile(rf"{_RANK}\[ RUN +\] (?P<test>\S+)")
_RESULT = re.compile(r".*\[ +(?P<outcome>OK|FAILED|SKIPPED) +\] (?P<test>[^\s,]+\.[^\s,]+)")
_CUT_OFF = re.compile(r"##\[error\]|\s*(?:\d+/\d+ +Test +#|Start +\d+: )|\d+% tests passed")
_FAILURE = re.compile(r".*: Failure$|.*\(\d+\): error: ")
_SAYS_NOTHING = re.compile(rf"{_RANK}Failed$")
_NOT_A_VALUE = re.compile(r"(?!  )")
_CATCH = re.compile(r"\S+[:(]\d+\)?: FAILED:$")
_CATCH_END = re.compile(r"[-=]{20,}$|\S+[:(]\d+\)?: (?:FAILED|PASSED):$")
_RULE = re.compile(r"-{20,}$")
_DOCTEST = re.compile(r"\S+[:(]\d+\)?: (?:FATAL )?ERROR: (?:CHECK|REQUIRE|test case)")
_DOCTEST_CASE = re.compile(r"TEST CASE: +(?P<test>.+)")
_BOOST = re.compile(r'.*\(\d+\): (?:fatal )?error: in "(?P<test>[^"]+)": ')


def read(log: Log) -> Iterator[Sighting | Recovery]:
    runs = [(at, found["test"]) for at, found in log.find(_RUN)]
    failed = set()
    for (start, test), (limit, _) in pairwise([*runs, (len(log), "")]):
        limit = log.until(_CUT_OFF, start, limit - start)
        end = log.until(_RESULT, start, limit - start)
        result = _RESULT.match(log[end]) if end < limit else None
        if result and result["outcome"] != "FAILED":
            yield Sighting.harmless(range(start, end + 1))
            if test in failed:
                yield Recovery(end, test, certain=False)
        elif result:
            failed.add(test)
            _strip_number(log, range(start, end + 1))
            yield _failed(log, range(start, end + 1), test)
        elif not _RUN.match(log[limit]):  # the process died, or was stopped, in this test
            output = range(start + 1, min(limit + 1, start + _MAX_OUTPUT, len(log)))
            yield Sighting(
                start, range(start, start + 1), Weight.HINT, "gtest", test, output=output
            )
    for at, result in log.find(_RESULT):
        if result["outcome"] == "FAILED" and result["test"] not in failed:
            failed.add(result["test"])
            yield Sighting(at, range(at, at + 1), Weight.HINT, "gtest", result["test"])
    yield from _others(log)


def read_assertions(log: Log) -> Iterator[Sighting]:
    """Failures with no `[ RUN ]` line, as under `--gtest_brief` or in a report."""
    for at, _ in log.find(_FAILURE):
        if log[at].endswith("Failure"):
            yield _failed(log, range(at, log.until(_RESULT, at, 12)), None)


def _strip_number(log: Log, report: range) -> None:
    """CTest's, which changes as tests are added."""
    if number := log[report.start].partition("[")[0]:
        for index in report:
            log.lines[index] = f"{log[index]} ".removeprefix(number).rstrip()


def _failed(log: Log, report: range, test: str | None) -> Sighting:
    place = log.until(_FAILURE, report.start, len(report))
    if place == report.stop:
        return Sighting(report[-1], report, Weight.TEST, "gtest", test, output=report)
    lines = log.filled(place, min(place + 7, report.stop))
    message = (
        i for i in lines if not log[i].endswith("Failure") and not _SAYS_NOTHING.match(log[i])
    )
    at = next(message, place)
    values = range(at, log.until(_NOT_A_VALUE, at + 1, min(4, report.stop - at - 1)))
    said = values if log[at].endswith("these values:") else ()
    # After a kernel's fault, the assertion only sees its effect.
    faulted = any(log.find(KERNEL_FAULT, report.start, place))
    output = range(report.start, place) if faulted else range(0)
    return Sighting(
        at, report, Weight.TEST, "gtest", test, lines, output=output, headline_lines=said
    )


def _others(log: Log) -> Iterator[Sighting]:
    for at, _ in log.find(_CATCH):
        rules = [index for index, _ in log.find(_RULE, at - 40, at)]
        test = log[rules[-2] + 1].strip() if len(rules) > 1 else None
        report = range(at, log.until(_CATCH_END, at + 1, 30))
        lines = log.filled(at, report.stop)
        thrown = [index + 1 for index in lines[:-1] if log[index].startswith("due to")]
        yield Sighting([*thrown, *lines[1:], at][0], report, Weight.TEST, "catch2", test, lines)
    for at, _ in log.find(_DOCTEST):
        case = log.last(_DOCTEST_CASE, at, 40)
        report = range(at, min(at + 2, len(log)))
        yield Sighting(at, report, Weight.TEST, "doctest", case["test"] if case else None)
    for at, found in log.find(_BOOST):
        yield Sighting(at, range(at, at + 1), Weight.TEST, "boost", found["test"])
