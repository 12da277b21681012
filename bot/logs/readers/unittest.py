"""unittest, and nose, which prints the same way."""

import re
from collections.abc import Iterator

from bot.logs.exceptions import raised_in_tracebacks, root_of
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_TITLE = re.compile(
    r"(?:ERROR|FAIL|(?P<unexpected>UNEXPECTED SUCCESS))(?: \[[\d.]+s\])?: "
    r"(?P<name>\S+)(?: \((?P<owner>[\w.]+)\))?"
)
_RULE = re.compile(r"={20,}$|-{20,}$")
_END = re.compile(r"={20,}$|Ran \d+ tests? in |Std(?:out|err):$|-+ >> begin captured|##\[")
_MAX_REPORT = 1000


def read(log: Log) -> Iterator[Sighting]:
    for start, title in log.find(_TITLE):
        if not any(_RULE.match(log[index]) for index in (start - 1, start + 1)):
            continue
        report = range(start, log.until(_END, start + 1, _MAX_REPORT))
        test = _test_id(title["name"], title["owner"])
        if title["unexpected"]:
            yield Sighting(start, range(start, start + 1), Weight.TEST, "unittest", test)
        elif chain := raised_in_tracebacks(log, start, report.stop):
            headline, evidence = root_of(log, chain)
            yield Sighting(headline, report, Weight.TEST, "unittest", test, [*evidence, start])


def _test_id(name: str, owner: str | None) -> str:
    """The dotted name that `python -m unittest` takes."""
    if not owner or owner.startswith("unittest.loader."):  # a module that failed to import
        return name
    if name.startswith(("setUp", "tearDown")) or owner.endswith(f".{name}"):
        return owner
    return f"{owner}.{name}"
