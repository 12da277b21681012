"""pytest, in every traceback style, with xdist, pytest-rerunfailures and pytest-timeout."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import groupby, pairwise

from bot.lazy_pattern import lazy_pattern
from bot.logs.exceptions import (
    EXCEPTION,
    Raised,
    is_symptom,
    is_wrapper,
    raised_in_tracebacks,
    root_of,
)
from bot.logs.progress import ENDED, NODE, OUTCOME, SESSION, STARTED, UNREPORTED, running_test
from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.text import Log

_MAX_OUTPUT = 4000
_BANNER = lazy_pattern(
    r"={3,} (?P<name>.+?) ={3,}$|(?:=+ )?(?:\d+ \w+, )*\d+ \w+ in [\d.]+s"
    r"|##\[error\](?:Process|The) "
)
_HARMLESS_SECTIONS = (
    "RERUNS",
    "PASSES",
    "XFAILURES",
    "warnings summary",
    "rerun test summary info",
)
_TITLE = lazy_pattern(
    r"_+ (?:ERROR (?:collecting|at \w+ of) )?(?:\[doctest\] )?(?P<name>(?!_ )\S.*?) _+$"
)
_CAPTURED = lazy_pattern(r"-+ (?:Captured |generated xml|coverage:).* -+$")
_SUMMARY = lazy_pattern(
    rf"(?:##\[error\])?(?:(?:SUBFAIL(?:ED)?|FAILED)(?:[(\[].*?[)\]])?|ERROR) (?:\[[\d.]+s\] )?"
    rf"(?=\S+(?:::|\.py\b)){NODE}(?: - (?P<message>.*))?$"
)
_PROGRESS = lazy_pattern(rf"{NODE} (?:<- \S+ )?(?:.*\s)?(?:\(')?{OUTCOME}\b")
_OUTCOME_FIRST = lazy_pattern(rf"(?:\[gw\d+\] (?:\[ *\d+%\] )?|(?=RERUN|PASSED)){OUTCOME} {NODE}$")
_BANNER_OF_THE_END = lazy_pattern(r"=+ (?:FAILURES|ERRORS|short test summary|.* in [\d.]+s)")
_DOCTEST_OUTCOME = lazy_pattern(
    r"Expected(?::| nothing)$|UNEXPECTED EXCEPTION|Exception raised:$|Differences \("
)
_DOCTEST_GOT = lazy_pattern(r"Got(?::| nothing)$")
_TOTAL = lazy_pattern(r"(?:=+ )?\d+ (?:failed|passed|errors?)\b.* in [\d.]+s")
_COUNT = lazy_pattern(r"(\d+) (?:passed|failed|errors?)\b")
_ANOTHER_ATTEMPT = lazy_pattern(r"(?i).*(?:\battempt \d.* failed|\bretrying\b)")
_LAST_FAILED = lazy_pattern(r"run-last-failure: rerun previous")
_TIMEOUT = lazy_pattern(r".*\+\+\+ Timeout \+{3,}$")
_CRASH = lazy_pattern(r"[Ww]orker '?gw\d+'? crashed while running '(?P<test>.+)'")
_EXIT_STATUS = lazy_pattern(r"E +(?:\+ +where|assert) .*(?:\.returncode|exit_?code)\b")
_MAIN_STACK = lazy_pattern(r"~+ Stack of MainThread")
_MARKED = lazy_pattern(r"E(?: {2,}|$)")
_NOT_MARKED = lazy_pattern(r"(?!E(?: |$))")
_TRACEBACK_PART = lazy_pattern(r"\s|>|\S+:\d+: in |\w+Error while (?:loading|importing)")


def read(log: Log) -> Iterator[Sighting | Recovery]:
    progress = list(_progress(log))
    summaries = list(log.find(_SUMMARY))
    failed = [test for _, test, outcome in progress if outcome in ("FAILED", "ERROR")]
    ids = _NodeIds([found["test"] for _, found in summaries] or failed)
    starts = [(at, found["test"]) for at, found in log.find(STARTED)]
    # Under -s, a test's output lies between its name and the next one.
    live = {test: range(at, end) for (at, test), (end, _) in reversed(list(pairwise(starts)))}
    explained = set()
    run = range(0)
    for banner, section in _sections(log):
        if banner in _HARMLESS_SECTIONS:
            yield Sighting.harmless(section)
        elif banner in ("FAILURES", "ERRORS", None):
            for title, report in _reports(log, section, marked_only=banner is None):
                explained.add(test := _crashed_test(log, report) or ids.take(title))
                output = live.get(test, run[-300:] if len(summaries) == 1 else range(0))
                output = range(output.start, min(output.stop, section.start))
                yield _sighting(log, report, test, output[:_MAX_OUTPUT])
        run = section  # without -v, a lone failure's output is somewhere among the dots
    rest = [each for each in summaries if each[1]["test"] not in explained]
    yield from _from_summaries(log, rest, live)
    for at, _ in summaries:
        yield Sighting.harmless(range(at, at + 1))
    yield from _passed(log, progress)
    yield from _recoveries(progress)
    yield from _recovered_in_repeats(log, summaries)
    yield from _timeouts(log)
    yield from _unreported(log, starts)


def read_marked(log: Log) -> Iterator[Sighting]:
    """Exceptions outside any titled report: from conftest.py, `--tb=line`, or an excerpt."""
    stop = 0
    for at, _ in log.find(_MARKED):
        if at >= stop:
            start, stop = at, log.until(_NOT_MARKED, at, 200)
            while start > at - 100 and _TRACEBACK_PART.match(log[start - 1]):
                start -= 1
            if chain := _marked(log, at, stop):
                headline, evidence = root_of(log, chain)
                yield Sighting(headline, range(start, stop), Weight.FATAL, "pytest", None, evidence)


def explain(log: Log, report: range) -> tuple[int, list[int]] | None:
    """The headline and the evidence of one test's report, if it shows an exception."""
    stop = log.until(_CAPTURED, report.start, len(report))
    chain = _marked(log, report.start, stop) or raised_in_tracebacks(log, report.start, stop)
    if not chain:
        return None
    headline, evidence = root_of(log, chain)
    source = [index for index in range(report.start, headline) if log[index].startswith(">  ")]
    return headline, [*evidence, *source[-1:]]


def _sighting(log: Log, report: range, test: str, live: range) -> Sighting:
    stop = log.until(_CAPTURED, report.start, len(report))
    if "[doctest]" in log[report.start] and (doctest := doctest_failure(log, report, test)):
        return doctest
    lines = [i for i in log.filled(report.start + 1, stop) if not log[i].startswith("[gw")]
    headline, evidence = explain(log, report) or ([*lines, report.start][0], lines)
    output = range(0)
    if is_symptom(log[headline]) or _EXIT_STATUS.match(log[headline + 1]):
        captured = any("Captured std" in log[index] for index in range(stop, report.stop))
        output = range(stop, report.stop) if captured else live or range(stop, report.stop)
    return Sighting(headline, report, Weight.TEST, "pytest", test, evidence, output=output)


def _crashed_test(log: Log, report: range) -> str | None:
    """xdist titles the report of a dead worker with the file alone."""
    return next((found["test"] for _, found in log.find(_CRASH, report.start, report.stop)), None)


def doctest_failure(log: Log, report: range, test: str) -> Sighting | None:
    """What the example was to print and what it did, or what it raised."""
    at = log.until(_DOCTEST_OUTCOME, report.start, len(report))
    if at == report.stop:
        return None
    example = [
        index for index in range(report.start, at) if re.match(r"\d+ +>>> |    \S", log[index])
    ][-1:]
    if chain := raised_in_tracebacks(log, at, report.stop):
        headline, evidence = root_of(log, chain)
        return Sighting(headline, report, Weight.TEST, "pytest", test, [*evidence, *example])
    got = log.until(_DOCTEST_GOT, at + 1, report.stop - at - 1)
    starts = (at, got) if got < report.stop else (at,)
    said = [i for start in starts for i in (start, start + 1) if i == start or log[i][:1] == " "]
    evidence = [*said, *example, *log.filled(at, report.stop)[: 0 if got < report.stop else 5]]
    return Sighting(at, report, Weight.TEST, "pytest", test, evidence, headline_lines=said)


def _unreported(log: Log, starts: list[tuple[int, str]]) -> Iterator[Sighting]:
    """The tests that had failed in a verbose run which died before it could say why."""
    began = max((at for at, _ in log.find(SESSION)), default=len(log))
    if any(log.find(_BANNER_OF_THE_END, began)):
        return
    ends = [*starts[1:], (len(log), "")]
    for (at, test), (end, _) in zip(starts, ends, strict=False):
        outcome = (
            next((found for _, found in log.find(ENDED, at, end)), None) if at > began else None
        )
        if test and outcome and outcome["outcome"] in ("FAILED", "ERROR"):
            yield Sighting(at, range(at, at + 1), Weight.SUMMARY, UNREPORTED, test)


def _marked(log: Log, start: int, stop: int) -> list[Raised]:
    """The exceptions in runs of lines that pytest marks with `E`."""
    firsts = [
        index
        for index in range(start, stop)
        if log[index].startswith("E  ") and (index == start or _NOT_MARKED.match(log[index - 1]))
    ]
    chain = []
    for first, end in pairwise([*firsts, stop]):
        if log[first][1:].lstrip().startswith('File "'):  # a syntax error shows its place first
            named = (i for i in range(first, end) if EXCEPTION.match(log[i][1:].lstrip()))
            first = next(named, first)
        nested = raised_in_tracebacks(log, first, log.until(_NOT_MARKED, first, end - first))
        chain += [*nested, Raised(first, end)]
    return chain


def _sections(log: Log) -> Iterator[tuple[str | None, range]]:
    """The lines under each banner. What comes before the first has none, as in an excerpt."""
    banners = [(0, None), *((at, found["name"] or "") for at, found in log.find(_BANNER))]
    for (start, name), (stop, _) in pairwise([*banners, (len(log), None)]):
        yield name, range(start, stop)


def _reports(log: Log, section: range, marked_only: bool) -> Iterator[tuple[str, range]]:
    titles = [(at, found["name"]) for at, found in log.find(_TITLE, section.start, section.stop)]
    for (at, title), (end, _) in pairwise([*titles, (section.stop, "")]):
        end = log.until(_SUMMARY, at, end - at)
        if not marked_only or any(log.find(_MARKED, at, end)):
            yield title, range(at, end)


def _from_summaries(
    log: Log, summaries: list[tuple[int, re.Match[str]]], live: dict[str, range]
) -> Iterator[Sighting]:
    """Tests with no report. A summary's message is cut to the terminal's width, or left out."""
    for at, found in summaries:
        message = found["message"] or "..."
        alone = len(summaries) == 1 and (message == "..." or is_wrapper(message))
        output = range(max(at - 300, 0), at) if alone else range(0)
        if not alone and is_symptom(message) and found["test"] in live:
            output = live[found["test"]][:_MAX_OUTPUT]
        weight = Weight.TEST if found["message"] or alone else Weight.HINT
        whole = re.compile(rf"(?:E +|\S+:\d+: ){re.escape(message.removesuffix('...') or '...')}")
        at = next((index for index, _ in log.find(whole, at - 300, at)), at)
        yield Sighting(at, range(at, at + 1), weight, "pytest", found["test"], output=output)


class _NodeIds:
    """A report's title lacks the file, which the summary gives, in the same order."""

    def __init__(self, ids: list[str]) -> None:
        self._by_title: defaultdict[str, deque[str]] = defaultdict(deque)
        for test in ids:
            path, bracket, parameters = test.partition("[")
            title = ".".join(path.split("::")[1:]) + bracket + parameters
            self._by_title[title or path].append(test)

    def take(self, title: str) -> str:
        # A file's title and its summary may begin from different folders.
        ends = (
            name for name in self._by_title if name.endswith(".py") and title.endswith(f"/{name}")
        )
        ids = self._by_title.get(title) or self._by_title.get(next(ends, ""), deque())
        return ids.popleft() if len(ids) > 1 else ids[0] if ids else title


def _progress(log: Log) -> Iterator[tuple[int, str, str]]:
    for at, line in enumerate(log.lines):
        if "::" in line and (found := _PROGRESS.match(line) or _OUTCOME_FIRST.match(line)):
            yield at, found["test"], found["outcome"]


def _passed(log: Log, progress: list[tuple[int, str, str]]) -> Iterator[Sighting]:
    """Runs of lines that hold only a passed test, which are most of a verbose log."""
    bare = (
        at
        for at, test, _ in progress
        if log[at].startswith(f"{test} PASSED") and log[at].endswith("]")
    )
    for _, run in groupby(enumerate(bare), lambda each: each[1] - each[0]):
        places = [at for _, at in run]
        yield Sighting.harmless(range(places[0], places[-1] + 1))


def _recoveries(progress: list[tuple[int, str, str]]) -> Iterator[Recovery]:
    last: dict[str, str] = {}
    for at, test, outcome in progress:
        if outcome == "PASSED" and last.get(test) in ("RERUN", "FAILED"):
            yield Recovery(at, test, certain=last[test] == "RERUN")
        last[test] = outcome


def _recovered_in_repeats(
    log: Log, summaries: list[tuple[int, re.Match[str]]]
) -> Iterator[Recovery]:
    """The failed tests of a run that are not among those of its repeat."""
    if not summaries:
        return
    ends = [(at, sum(map(int, _COUNT.findall(log[at])))) for at, _ in log.find(_TOTAL)]
    places = [at for at, _ in summaries]

    def failed(start: int, stop: int) -> list[str]:
        within = summaries[bisect_left(places, start) : bisect_left(places, stop)]
        return [found["test"] for _, found in within]

    for (before, _), (first, count), (second, recount) in zip(
        [(0, 0), *ends], ends, ends[1:], strict=False
    ):
        began = log.until(SESSION, first, min(second - first, 30))
        retried = count == recount and any(log.find(_ANOTHER_ATTEMPT, first, began))
        if retried or any(log.find(_LAST_FAILED, first, second)):
            again = set(failed(first, second))
            # Without a summary, or after an early stop, absence is not a pass.
            is_listed = again or not re.search("failed|error", log[second])
            if is_listed and not log[second - 1].startswith("!!!"):
                yield from (Recovery(second, e) for e in failed(before, first) if e not in again)


def _timeouts(log: Log) -> Iterator[Sighting]:
    """pytest-timeout's thread method prints the stacks between two rules, and then exits."""
    stop = 0
    for at, _ in log.find(_TIMEOUT):
        if at >= stop:
            stop = min(log.until(_TIMEOUT, at + 1, 1000) + 1, len(log))
            main = log.until(_MAIN_STACK, at, stop - at)
            evidence = range(max(stop - 3, main), stop - 1)
            test = running_test(log, at)
            yield Sighting(at, range(at, stop), Weight.TEST, "pytest", test, evidence)
