"""`cargo test`, nextest, and Rust's panics."""

import re
from collections.abc import Iterator

from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.text import Log

_MAX_OUTPUT = 2000
_OUTPUT = re.compile(r"---- (?P<test>.+) stdout ----$")
_OUTPUT_END = re.compile(r"---- .+ stdout ----$|failures:$|test result: |##\[")
_FAILED = re.compile(r"(?=.* FAILED)test (?P<test>.+?)(?: - should panic)? \.\.\. FAILED")
_PANIC = re.compile(r".*thread '(?P<thread>[^']*)'(?: \(\d+\))? panicked at (?P<old>')?")
_PANIC_END = re.compile(r"\s*(?:$|note: |stack backtrace:|test |##\[|thread ')")
_NEXTEST = re.compile(
    r" +(?:TRY \d+ )?(?P<outcome>FAIL|SIG[A-Z]+|TIMEOUT|ABORT|FLAKY \d+/\d+) \[ *[\d.]+s\] "
    r"(?:\(.*?\) )?\S+ (?P<test>\S+)$"
)
_NEXTEST_END = re.compile(r" +(?:TRY \d+ )?[A-Z]+ \[ *>? ?[\d.]+s\] | +Summary \[")


def read(log: Log) -> Iterator[Sighting | Recovery]:
    explained = set()
    for at, found in log.find(_OUTPUT):
        explained.add(found["test"])
        report = range(at, log.until(_OUTPUT_END, at + 1, _MAX_OUTPUT))
        yield Sighting(at, report, Weight.TEST, "cargo", found["test"], output=report[1:])
    for at, found in log.find(_NEXTEST):
        if found["outcome"].startswith("FLAKY"):
            yield Recovery(at, found["test"])
        elif found["test"] not in explained:
            explained.add(found["test"])
            report = range(at, log.until(_NEXTEST_END, at + 1, _MAX_OUTPUT))
            yield Sighting(at, report, Weight.TEST, "cargo", found["test"], output=report[1:])
    for at, found in log.find(_FAILED):
        if found["test"] not in explained:  # under --nocapture, its panic came before
            output = range(max(at - 30, 0), at)
            report = range(at, at + 1)
            yield Sighting(at, report, Weight.TEST, "cargo", found["test"], output=output)


def read_panics(log: Log) -> Iterator[Sighting]:
    """Since Rust 1.73 the message follows the place, on lines of its own."""
    for at, found in log.find(_PANIC):
        start = at + 1 if log[at + 1] or found["old"] else min(at + 2, len(log))
        report = range(at, log.until(_PANIC_END, start, 20))
        headline = at if found["old"] or start >= report.stop else start
        evidence = log.filled(at, report.stop)
        # A build script that panics has usually just run a tool that said why.
        weight = Weight.ERROR if "command did not execute" in log[headline] else Weight.FATAL - 1
        yield Sighting(headline, report, weight, "rust", None, evidence, lead_in=6)
