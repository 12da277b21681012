"""TornadoVM's `tornado-test -V`."""

import re
from collections.abc import Iterator

from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_CLASS = re.compile(r"Test: class (?P<name>[\w.$]+)")
_FAILED = re.compile(r"\s*Running test: (?P<method>\S+) +\.+ +\[(?:FAILED|.* NOT SUPPORTED)\]")
_NEXT = re.compile(r"\s*Running test: |Test ran: |Test: class ")
_CLASS_END = re.compile(r"Test ran: ")
_WHITELISTED = re.compile(r"\W*(?P<test>[\w.$]+#\S+) - \[WHITELISTED\]: YES")
_WRAPPER = re.compile(r"Bailout is disabled|Recover option disabled|\[REASON\]\s*(?:null)?$")
_TOTALS = re.compile(r"\{.*'\[FAILED\]': [1-9]")
_REASON = re.compile(r"\s*Reason: ")


def read(log: Log) -> Iterator[Sighting]:
    whitelisted = {found["test"] for _, found in log.find(_WHITELISTED)}
    for at, found in log.find(_FAILED):
        owner = log.last(_CLASS, at, 2000)
        test = f"{owner['name']}#{found['method']}" if owner else found["method"]
        report = range(at, log.until(_NEXT, at + 1, 20))
        if test in whitelisted:
            yield Sighting.harmless(report)
            continue
        headline = at + 1 if "[REASON]" in log[at + 1] else at
        output = range(0)
        if headline == at or _WRAPPER.search(log[headline]):
            output = _before_results(log, at)
            headline = next((index for index, _ in log.find(_REASON, at, report.stop)), headline)
        lines = log.filled(at, report.stop)
        lead_in = at - output.start if output else 0
        yield Sighting(headline, report, Weight.TEST, "tornadovm", test, lines, lead_in, output)
    if not any(log.find(_FAILED)):  # only the end of the log was kept
        for at, _ in log.find(_TOTALS):
            yield Sighting(at, range(at, at + 1), Weight.ERROR, "tornadovm")


def _before_results(log: Log, at: int) -> range:
    """A class's results are printed together at its end, after whatever the driver said."""
    earlier = max(at - 100, 0)
    start = max((index + 1 for index, _ in log.find(_CLASS_END, earlier, at)), default=earlier)
    return range(start, log.until(_NEXT, start, at - start))
