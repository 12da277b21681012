"""CTest, Meson, Bazel and Automake, which run programs and show the output of those that fail."""

import re
from collections.abc import Iterator

from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.text import Log

_MAX_OUTPUT = 5000
_RESULT = re.compile(
    r"\s*(?:\d+/\d+ +)?Test +#(?P<number>\d+): (?P<test>.+?) \.*"
    r"(?P<outcome>\*\*\*| +Passed|Sub|Child)"
)
_NEXT = re.compile(r"\s*(?:(?:\d+/\d+ +)?Test +#\d|Start +\d+: |\d+% tests passed)|##\[")
_LISTED = re.compile(
    r"\s*\d+ - (?P<test>.+) \((?:Failed|Timeout|SEGFAULT|ILLEGAL|Not Run|\w+ \w+ed)\)"
)
_MESON = re.compile(r" *\d+/\d+ (?P<test>\S.*?) +(?:FAIL|TIMEOUT|ERROR) +[\d.]+s")
_MESON_NEXT = re.compile(r" *\d+/\d+ |Summary of Failures|Ok: ")
_BAZEL = re.compile(r"(?P<test>@*\w*//\S+) +(?P<outcome>FAILED|TIMEOUT|FLAKY)\b.* in [\d.]+s")
_BAZEL_OUTPUT = re.compile(r"=+ Test output for (?P<test>\S+?)(?: \(.*\))?:$")
_BAZEL_END = re.compile(r"={80}$")
_AUTOMAKE = re.compile(r"FAIL: (?P<test>[\w./-]+)$")


def read(log: Log) -> Iterator[Sighting | Recovery]:
    failed = set()
    for at, result in log.find(_RESULT):
        test = result["test"]
        if result["outcome"].strip() == "Passed":
            if test in failed:
                yield Recovery(at, test)
        elif "***Skipped" not in log[at] and "(Disabled)" not in log[at]:
            output = _output(log, at, result["number"])
            if test in failed:  # --repeat
                yield Sighting.harmless(range(min(at, output.start), max(at + 1, output.stop)))
            else:
                yield _program(at, test, output, "ctest")
            failed.add(test)
    for at, listed in log.find(_LISTED):
        if listed["test"] not in failed:
            yield _program(at, listed["test"], range(0), "ctest")
    for at, result in log.find(_MESON):
        output = range(at + 1, log.until(_MESON_NEXT, at + 1, _MAX_OUTPUT))
        yield _program(at, result["test"], output, "meson")
    for at, result in log.find(_AUTOMAKE):
        yield _program(at, result["test"], range(0), "automake")
    yield from _bazel(log)


def read_retries(log: Log) -> Iterator[Sighting]:
    """What a program printed is of no account if it passed on a later attempt."""
    results = list(log.find(_RESULT))
    passes = {found["test"]: at for at, found in results if "Passed" in found["outcome"]}
    for at, result in results:
        if at < passes.get(result["test"], -1):
            yield Sighting.harmless(_output(log, at, result["number"]))
    flaky = {found["test"] for _, found in log.find(_BAZEL) if found["outcome"] == "FLAKY"}
    yield from (Sighting.harmless(lines) for test, lines in _bazel_outputs(log) if test in flaky)


def _program(at: int, test: str, output: range, reader: str) -> Sighting:
    weight = Weight.TEST if output or reader == "ctest" else Weight.ERROR
    return Sighting(at, range(at, at + 1), weight, reader, test, output=output)


def _output(log: Log, at: int, number: str) -> range:
    """`--output-on-failure` prints it after the result, and `--verbose` before, numbered."""
    start = at
    while log[start - 1].startswith(f"{number}:"):
        start -= 1
    return range(start, at) or range(at + 1, log.until(_NEXT, at + 1, _MAX_OUTPUT))


def _bazel_outputs(log: Log) -> Iterator[tuple[str, range]]:
    for at, found in log.find(_BAZEL_OUTPUT):
        yield found["test"], range(at + 1, log.until(_BAZEL_END, at + 1, _MAX_OUTPUT))


def _bazel(log: Log) -> Iterator[Sighting | Recovery]:
    outputs = dict(_bazel_outputs(log))
    for at, result in log.find(_BAZEL):
        output = outputs.get(result["test"], range(0))
        if result["outcome"] == "FLAKY":
            yield Recovery(at, result["test"])
        else:
            yield _program(at, result["test"], output, "bazel")
