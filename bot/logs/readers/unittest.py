"""unittest, and nose, which prints the same way."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bot.logs.exceptions import is_symptom, is_wrapper, raised_in_tracebacks, root_of
from bot.logs.progress import unittest_id
from bot.logs.readers.python import imported_test
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_TITLE = re.compile(
    r"(?:ERROR|FAIL|(?P<unexpected>UNEXPECTED SUCCESS))(?: \[[\d.]+s\])?: "
    r"(?P<name>\S+)(?: \((?P<owner>[\w.]+)\))?"
)
_STARTED = re.compile(r"\s*(?P<name>test\w*) \([\w.]+\)")
_RULE = re.compile(r"={20,}$|-{20,}$")
_END = re.compile(r"={20,}$|Ran \d+ tests? in |Std(?:out|err):$|-+ >> begin captured|##\[")
_MAX_REPORT = 1000


def read(log: Log) -> Iterator[Sighting]:
    starts = [(at, found["name"]) for at, found in log.find(_STARTED)]
    # In a verbose run, a test's output lies between its name and the next one.
    live = {name: range(at, end) for (at, name), (end, _) in pairwise([*starts, (len(log), "")])}
    for start, title in log.find(_TITLE):
        if not any(_RULE.match(log[index]) for index in (start - 1, start + 1)):
            continue
        report = range(start, log.until(_END, start + 1, _MAX_REPORT))
        test = unittest_id(title["name"], title["owner"])
        if (title["owner"] or "").startswith("unittest.loader."):  # a module failed to import
            test = imported_test(log, report) or title["name"]
        if title["unexpected"]:
            yield Sighting(start, range(start, start + 1), Weight.TEST, "unittest", test)
        elif chain := raised_in_tracebacks(log, start, report.stop):
            headline, evidence = root_of(log, chain)
            output = range(0)
            if is_symptom(log[headline]) or is_wrapper(log[headline - 1]):
                first = live.get(title["name"], range(max(start - 60, 0), start))
                output = range(first.start, log.until(_END, first.start, len(first)))
            shown = [*evidence, start]
            yield Sighting(headline, report, Weight.TEST, "unittest", test, shown, output=output)
