"""`cargo test`, nextest, and Rust's panics."""

import re
from collections.abc import Iterator

from bot.logs.cues import weigh
from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.text import Log

_MAX_OUTPUT = 2000
_OUTPUT = re.compile(r"---- (?P<test>.+) stdout ----$")
_OUTPUT_END = re.compile(r"---- .+ stdout ----$|failures:$|test result: |##\[")
_FAILED = re.compile(r"(?=.* FAILED)test (?P<test>.+?)(?: - should panic)? \.\.\. FAILED")
_PANIC = re.compile(r".*thread '(?P<thread>[^']*)'(?: \(\d+\))? panicked at (?P<old>')?")
_PANIC_END = re.compile(r"\s*(?:$|note: |stack backtrace:|test |##\[|thread ')")
_NOTE = re.compile(r"\s*(?:note: run with|stack backtrace:)")
_RETURNED = re.compile(r"Error: \S")
_CAUSES_END = re.compile(r"note: |[Ss]tack backtrace:|test |##\[|thread '|error: |failures:|---- ")
_NUMBERED_CAUSE = re.compile(r" +\d+: ")
_CAUSE = re.compile(r"\s*(?!In |note: )\S")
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
        end = log.until(_NOTE, start, 40)
        if "`Err` value" in log[headline] and _NOTE.match(log[end]):
            report = range(at, end)  # another program's text, blank lines and all
        quoted = [
            index for index in range(headline + 1, report.stop) if weigh(log[index]) >= Weight.ERROR
        ]
        evidence = [at, *quoted[:3], *log.filled(at, report.stop)]
        if causes := _causes(log, report.stop):
            headline, report = _root(log, causes), range(at, causes.stop)
            evidence = [*evidence[:2], *log.filled(causes.start, causes.stop)]
        # A build script that panics has usually just run a tool that said why.
        weight = Weight.ERROR if "command did not execute" in log[headline] else Weight.FATAL - 1
        yield Sighting(headline, report, weight, "rust", None, evidence, lead_in=6)


def read_errors(log: Log) -> Iterator[Sighting]:
    """An error that `main` or a test returned, with the chain of its sources."""
    for at, _ in log.find(_RETURNED):
        if causes := _causes(log, at + 1):
            evidence = [at, *log.filled(causes.start, causes.stop)]
            report = range(at, causes.stop)
            yield Sighting(_root(log, causes), report, Weight.FATAL, "rust", None, evidence)


def _causes(log: Log, end: int) -> range:
    """The lines under the `Caused by:` that follows a message, as anyhow and wgpu print it."""
    if log[end] or log[end + 1] != "Caused by:":
        return range(0)
    return range(end + 2, log.until(_CAUSES_END, end + 2, 12))


def _root(log: Log, causes: range) -> int:
    """anyhow numbers the sources, the deepest last. wgpu first says which calls it was in."""
    numbered = [at for at, _ in log.find(_NUMBERED_CAUSE, causes.start, causes.stop)]
    plain = (at for at, _ in log.find(_CAUSE, causes.start, causes.stop))
    return numbered[-1] if numbered else next(plain, causes.start)
