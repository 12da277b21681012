"""pytest, in every traceback style, with xdist, pytest-rerunfailures and pytest-timeout."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from bot.logs.exceptions import EXCEPTION, Raised, raised_in_tracebacks, root_of
from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.text import Log

_NODE = r"(?P<test>[^\s:\[]+\.\w+(?:::[^\s\[]+(?:\[.*?\])?)?)"
_BANNER = re.compile(
    r"={3,} (?P<name>.+?) ={3,}$|=+ (?:\d+ \w+, )*\d+ \w+ in [\d.]+s|##\[error\]Process"
)
_TITLE = re.compile(
    r"_+ (?:ERROR (?:collecting|at \w+ of) )?(?:\[doctest\] )?(?P<name>(?!_ )\S.*?) _+$"
)
_CAPTURED = re.compile(r"-+ (?:Captured |generated xml|coverage:).* -+$")
_SUMMARY = re.compile(rf"(?:FAILED|ERROR) (?:\[[\d.]+s\] )?{_NODE}(?: - (?P<message>.*))?$")
_PROGRESS = re.compile(
    rf"{_NODE} (?:<- \S+ )?(?:.*\s)?(?P<outcome>PASSED|FAILED|ERROR|RERUN|\('RERUN')(?:[ ,]|$)"
)
_XDIST_PROGRESS = re.compile(
    rf"\[gw\d+\] (?:\[ *\d+%\] )?(?P<outcome>PASSED|FAILED|ERROR|RERUN) {_NODE}$"
)
_WORKER_CRASH = re.compile(r".*[Ww]orker '?gw\d+'? crashed while running '(?P<test>.+)'")
_TIMEOUT = re.compile(r"\++ Timeout \++$")
_STARTED = re.compile(r"(?P<test>\S+\.py::\S+)")
_SEPARATOR = re.compile(r"(?:The above exception was|During handling of)")
_CONFTEST = re.compile(r"ImportError while loading conftest '(?P<test>.+)'")
_NOT_TRACEBACK = re.compile(r"(?!E |\s|\S+:\d+: in )")


@dataclass(frozen=True)
class _Outcome:
    at: int
    test: str
    outcome: str


def read(log: Log) -> Iterator[Sighting | Recovery]:
    outcomes = list(_outcomes(log))
    summaries = [(at, found) for at, found in log.find(_SUMMARY) if _is_node(found["test"])]
    failed = [each.test for each in outcomes if each.outcome in ("FAILED", "ERROR")]
    ids = _NodeIds([found["test"] for _, found in summaries] or failed)
    explained = set()
    for name, report in _sections(log):
        test = ids.take(name)
        explained.add(test)
        headline, evidence = explain(log, report)
        yield Sighting(headline, report, Weight.TEST, "pytest", test, evidence, lead_in=0)
    for at, found in summaries:
        if found["test"] not in explained:
            weight = Weight.TEST if found["message"] else Weight.SUMMARY
            yield Sighting(at, range(at, at + 1), weight, "pytest", found["test"], lead_in=0)
    yield from _recoveries(outcomes)
    yield from _cut_short(log)


def explain(log: Log, report: range) -> tuple[int, list[int]]:
    """The headline and the evidence of one test's report."""
    stop = log.until(_CAPTURED, report.start, len(report))
    chain = _marked(log, report.start, stop) or raised_in_tracebacks(log, report.start, stop)
    if chain:
        headline, evidence = root_of(log, chain)
        source = [index for index in range(report.start, headline) if log[index].startswith("> ")]
        return headline, [*evidence, *source[-1:]]
    lines = [
        index for index in log.filled(report.start + 1, stop) if not log[index].startswith("[gw")
    ]
    return (lines[0] if lines else report.start), lines


def _marked(log: Log, start: int, stop: int) -> list[Raised]:
    """The exceptions in runs of lines that pytest marks with `E`."""
    firsts = [
        index
        for index in range(start, stop)
        if log[index].startswith("E  ") and not re.match(r"E(?: |$)", log[index - 1])
    ]
    chain = []
    for first, end in zip(firsts, [*firsts[1:], stop], strict=False):
        if log[first][1:].lstrip().startswith('File "'):  # a syntax error shows its place first
            named = (i for i in range(first, end) if EXCEPTION.match(log[i][1:].lstrip()))
            first = next(named, first)
        nested = raised_in_tracebacks(log, first, end)
        chain += [*nested, Raised(first, end)]
    return chain


def _sections(log: Log) -> Iterator[tuple[str, range]]:
    """Each test's part of the FAILURES and ERRORS sections. An excerpt may lack their banners."""
    banners = [(at, found["name"]) for at, found in log.find(_BANNER)]
    for (start, banner), (stop, _) in zip(
        [(0, ""), *banners], [*banners, (len(log), "")], strict=True
    ):
        if banner not in ("FAILURES", "ERRORS", ""):
            continue
        titles = list(log.find(_TITLE, start, stop))
        ends = [*(at for at, _ in titles[1:]), stop]
        for (at, title), end in zip(titles, ends, strict=False):
            end = log.until(_SUMMARY, at, end - at)
            if banner or any(log[index].startswith("E  ") for index in range(at, end)):
                yield title["name"], range(at, end)


class _NodeIds:
    """A section's title lacks the file, which the summary gives, in the same order."""

    def __init__(self, ids: list[str]) -> None:
        self._by_title: defaultdict[str, deque[str]] = defaultdict(deque)
        for test in ids:
            path, bracket, parameters = test.partition("[")
            title = ".".join(path.split("::")[1:]) + bracket + parameters
            self._by_title[title or path].append(test)

    def take(self, title: str) -> str:
        ids = self._by_title[title]
        return ids.popleft() if len(ids) > 1 else ids[0] if ids else title


def _is_node(text: str) -> bool:
    return "::" in text or text.endswith(".py")


def _outcomes(log: Log) -> Iterator[_Outcome]:
    for at, line in enumerate(log.lines):
        if "::" in line and (found := _PROGRESS.match(line) or _XDIST_PROGRESS.match(line)):
            yield _Outcome(at, found["test"], found["outcome"].strip("('"))


def _recoveries(outcomes: list[_Outcome]) -> Iterator[Recovery]:
    last: dict[str, str] = {}
    for each in outcomes:
        if each.outcome == "PASSED" and last.get(each.test) in ("RERUN", "FAILED"):
            yield Recovery(each.at, each.test)
        last[each.test] = each.outcome


def _cut_short(log: Log) -> Iterator[Sighting]:
    """The ways in which a run ends without the usual sections."""
    for at, _ in log.find(_CONFTEST):
        report = range(at, log.until(_NOT_TRACEBACK, at + 1, 200))
        headline, evidence = explain(log, report)
        yield Sighting(headline, report, Weight.TEST, "pytest", None, evidence)
