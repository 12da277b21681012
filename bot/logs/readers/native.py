"""How native code dies: sanitizers, failed assertions, uncaught exceptions and GPU faults."""

import re
from collections.abc import Iterator

from bot.logs.exceptions import is_wrapper
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

KERNEL_FAULT = re.compile(r"========= (?:Invalid |Uninitialized |Error: Race|Barrier error)")
_SANITIZER = re.compile(
    r".*==\d+== ?ERROR: \w+Sanitizer|.*WARNING: (?:Thread|Memory)Sanitizer"
    r"|\S+:\d+:\d+: runtime error: "
    rf"|{KERNEL_FAULT.pattern}|========= (?:Leaked |Program hit )"
    r"|==\d+== (?:Invalid (?:read|write|free)|Conditional jump|[\d,]+ .*are definitely lost)"
)
_SANITIZER_END = re.compile(r"SUMMARY: |========= ERROR SUMMARY|##\[")
_STACK = re.compile(r"\s+#[01] |=+ +at |==\d+== +at ")
_TERMINATE = re.compile(r".*terminate called after throwing")
_MOST_RANKS = 20  # that abort at once, and print between the two lines of another
_WHAT = re.compile(r".*\bwhat\(\):")
_DEATH = re.compile(
    r".*[:\]] Assertion [`'].*[`'] failed|.*\] Check failed: |.*Memory access fault by GPU"
    r"|.*terminating (?:with|due to) uncaught exception|.*HSA_STATUS_ERROR_\w+: "
    r"|.*watchdog thread terminated with exception: (?:CUDA|HIP) "
    r"|.*\] Watchdog caught collective operation timeout"
    r"|\S+:\d+: \w*ASSERT\w*\(.*\) failed"
    r"|Assertion failed: .*, file |.*LLVM ERROR: |F\d{4,8} [\d:. ]+ \S+\] |[\d :.-]+: F \S+\] "
    r"|#  (?:SIG[A-Z]+|EXCEPTION_\w+|Internal Error) \(|# There is insufficient memory"
    r"|(?:double free or corruption|free\(\): |malloc\(\): |\*\*\* stack smashing)"
)
_REPORT_END = re.compile(r"##\[|Traceback|Fatal Python|\[ +[A-Z]+ +\]")


def read(log: Log) -> Iterator[Sighting]:
    for at, _ in log.find(_SANITIZER):
        report = range(
            at, log.until(_SANITIZER_END, at + 1, 1 if "runtime error" in log[at] else 80)
        )
        evidence = [*log.filled(at, at + 3), *(i for i, _ in log.find(_STACK, at, report.stop))]
        yield Sighting(at, report, Weight.BUILD, "sanitizer", None, evidence)
    for at, _ in log.find(_TERMINATE):
        headline = next((index for index, _ in log.find(_WHAT, at, at + _MOST_RANKS)), at)
        report = range(at, log.until(_REPORT_END, headline + 1, 6))
        yield _death(log, headline, report, Weight.FATAL)
    for at, _ in log.find(_DEATH):
        report = range(at, log.until(_REPORT_END, at + 1, 6))
        # ROCm's queue gives only a code, of which the framework then makes an error.
        relays = "aborting with error" in log[at] or is_wrapper(log[at])
        weight = Weight.ERROR + 4 if relays else Weight.FATAL
        yield _death(log, at, report, weight)


def _death(log: Log, at: int, report: range, weight: float) -> Sighting:
    return Sighting(at, report, weight, "native", None, report[:4], lead_in=8)
