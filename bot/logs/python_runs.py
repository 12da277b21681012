"""How far each run of pytest or unittest got."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from bot.logs.account import ToolRun
from bot.logs.text import Log

_MOST_NAMES = 5000
_DIED = "pytest ended before its summary"

_START = re.compile(r"=+ test session starts")
_END = re.compile(r"(?:=+ )?(?:no tests ran|\d+ \w+(?: \w+)?(?:, \d+ \w+(?: \w+)?)*) in [\d.]+s")
_QUIET_START = re.compile(r"[.sxXFER]+(?: +\[.*\])?$|\S+\.py::|bringing up nodes")
_COUNT = re.compile(r"(\d+) (passed|failed|skipped|xfailed|xpassed|errors?)\b")
_DESELECTED = re.compile(r"(\d+) deselected")
_REPORTS = re.compile(r"=+ (?:FAILURES|ERRORS|warnings summary|short test summary info)")
_COLLECTED = re.compile(
    r"(?:.*collected (?P<all>\d+) items?(?:.* (?P<selected>\d+) selected)?"
    r"|\d+ workers? \[(?P<shared>\d+) items?)"
)
_STOP = re.compile(r"!{3,} (?P<why>.+) !{3,}|=+ (?P<crashes>xdist: maximum crashed.*?) =+")
_WORKERS = re.compile(r"bringing up nodes|!+ xdist")
_ALL_DONE = re.compile(r".*\[(?:100%|(\d+)/\1)\]$")
_PROGRESS = re.compile(
    r"(?P<worker>\[gw\d+\] .*?(?P<first>[A-Z]+) )?(?P<test>(?P<file>\S+?\.py)(?:::\S+)?)"
    r"(?:$| (?:.*?(?P<last>PASSED|SKIPPED))?)"
)
_NOT_COLLECTED = re.compile(r"_* ?ERROR collecting (\S+)|ERROR (\S+\.py)(?: - .*)?$")

_ALL_SKIPPED = re.compile(r"(\S+\.py) s+ +\[[^]]*\]$")
_NOT_SET_UP = re.compile(r"_+ ERROR at setup of (.+?) _+$")

_IN_SET_UP = re.compile(r'  File ".*", line \d+, in (?:asyncS|s)etUp$')
_ERROR = re.compile(r"(?:ERROR|FAIL): (\w+) \(")
_RAN = re.compile(r"Ran (?P<tests>\d+) tests? in ")
_FAILED = re.compile(r"FAILED \((?P<counts>.*)\)")
_SKIPPED = re.compile(r"(?:OK|FAILED) \(.*skipped=(\d+)")
_FAULTS = re.compile(r"(?<!expected )(?:failures|errors)=(\d+)")
_OUTCOME = re.compile(
    r"(?:(?P<name>\w+) \((?P<owner>[\w.]+)\)|.*) \.\.\. (?P<word>ok|FAIL|ERROR|skipped|expected)"
    r"|(?P<marks>[.sxuFE]+)$"
)
_NOT_LOADED = re.compile(
    r"ERROR: (?:(\S+) \(unittest\.loader\.|setUp(?:Class|Module) \(([\w.]+)\))"
)


def pytest_runs(log: Log, part: range) -> Iterator[ToolRun]:
    """A quiet run prints no heading, and a very quiet one no total either."""
    starts = [at for at, _ in log.find(_START, part.start, part.stop)]
    ends = [at + 1 for at, _ in log.find(_END, part.start, part.stop)]
    for start, stop in pairwise(sorted({part.start, *starts, *ends, part.stop})):
        reports = log.until(_REPORTS, start, stop - start)
        if _START.match(log[start]):
            yield _session(log, range(start, stop), reports)
        elif _END.match(log[stop - 1]) or reports < stop:
            first = log.until(_QUIET_START, start, min(reports, stop - 1) - start)
            yield _session(log, range(first, stop), reports)


def _session(log: Log, lines: range, reports: int) -> ToolRun:
    ended = _END.match(log[lines[-1]])
    counts = {kind: int(count) for count, kind in _COUNT.findall(ended[0] if ended else "")}
    deselected = sum(map(int, _DESELECTED.findall(ended[0] if ended else "")))
    progress = [found for _, found in log.find(_PROGRESS, lines.start, reports)]
    files = [file for file, _ in groupby(found["file"] for found in progress)]
    unloaded = log.find(_NOT_COLLECTED, lines.start, lines.stop)
    not_loaded = tuple(dict.fromkeys(found[1] or found[2] for _, found in unloaded))
    # An error in a teardown is counted beside its test's own result.
    done = sum(count for kind, count in counts.items() if not kind.startswith("error"))
    left = max(_collected(log, lines) - done, 0)
    stop = _why_stopped(log, lines) or ("" if ended or reports < lines.stop else _DIED)
    if stop and ended and not not_loaded and _all_ran(log, range(lines.start, reports), done, left):
        stop = ""
    in_order = len(files) == len(set(files)) and not any(found["worker"] for found in progress)
    is_uncounted = stop.startswith("stopping after") and not (left or not_loaded)
    finished = files if not stop else files[:-1] if in_order else []
    return ToolRun(
        tool="pytest",
        lines=(log.numbers[lines[0]], log.numbers[lines[-1]]),
        failed=not ended or bool(counts.keys() & {"failed", "error", "errors"}),
        tests=sum(counts.values()) + deselected if ended else None,
        failures=counts.get("failed", 0),
        left_out=counts.get("skipped", 0) + deselected,
        stop=stop,
        tests_left=left if stop and ended else 0,
        may_have_stopped=is_uncounted and not any(log.find(_WORKERS, lines.start, lines.stop)),
        files=tuple(dict.fromkeys(files)),
        finished_files=tuple(dict.fromkeys(finished)),
        not_loaded=not_loaded,
        passed=_named(progress, "PASSED") if stop else (),
        not_set_up=_captured(_NOT_SET_UP, log, lines),
        skipped=_named(progress, "SKIPPED") + _captured(_ALL_SKIPPED, log, lines),
    )


def _captured(pattern: re.Pattern[str], log: Log, lines: range) -> tuple[str, ...]:
    return tuple(found[1] for _, found in log.find(pattern, lines.start, lines.stop))[:_MOST_NAMES]


def _collected(log: Log, lines: range) -> int:
    for _, found in log.find(_COLLECTED, lines.start, lines.stop):
        return int(found["selected"] or found["all"] or found["shared"])
    return 0


def _why_stopped(log: Log, lines: range) -> str:
    stops = log.find(_STOP, lines.start, lines.stop)
    return next((found["why"] or found["crashes"] for _, found in stops), "")


def _all_ran(log: Log, progress: range, done: int, left: int) -> bool:
    """`-x` says that it is stopping even when the last test is the one that failed."""
    counted = done and not left and _collected(log, progress)
    return bool(counted) or any(log.find(_ALL_DONE, progress.start, progress.stop))


def _named(progress: list[re.Match[str]], outcome: str) -> tuple[str, ...]:
    tests = (found["test"] for found in progress if outcome in (found["first"], found["last"]))
    return tuple(test for test in tests if "::" in test)[:_MOST_NAMES]


def unittest_runs(log: Log, part: range) -> Iterator[ToolRun]:
    start = part.start
    for at, ran in log.find(_RAN, part.start, part.stop):
        verdict = next(log.find(_FAILED, at + 1, min(at + 3, part.stop)), None)
        faults = sum(map(int, _FAULTS.findall(verdict[1]["counts"]))) if verdict else 0
        skipped = log.find(_SKIPPED, at + 1, min(at + 3, part.stop))
        listed = dict(log.find(_OUTCOME, start, at))
        outcomes = list(listed.values())
        last = outcomes and (outcomes[-1]["word"] or outcomes[-1]["marks"][-1])
        may_have_stopped = faults == 1 and last in ([], "F", "E", "FAIL", "ERROR")
        passed = (_id(found) for found in outcomes if found["name"] and found["word"] == "ok")
        yield ToolRun(
            tool="unittest",
            lines=(
                log.numbers[min(listed, default=start)],
                log.numbers[verdict[0] if verdict else at],
            ),
            failed=bool(verdict),
            tests=int(ran["tests"]),
            left_out=sum(int(found[1]) for _, found in skipped),
            may_have_stopped=may_have_stopped,
            not_loaded=tuple(found[1] or found[2] for _, found in log.find(_NOT_LOADED, start, at)),
            not_set_up=tuple(_failed_in_set_up(log, start, at))[:_MOST_NAMES],
            passed=tuple(passed)[:_MOST_NAMES] if may_have_stopped else (),
        )
        start = at + 1


def _failed_in_set_up(log: Log, start: int, stop: int) -> Iterator[str]:
    """The first frame follows the heading, a rule and the word Traceback."""
    for at, found in log.find(_ERROR, start, stop):
        if any(log.find(_IN_SET_UP, at, min(at + 5, stop))):
            yield found[1]


def _id(outcome: re.Match[str]) -> str:
    """Since Python 3.11 the class is followed by the test's name again."""
    return f"{outcome['owner'].removesuffix('.' + outcome['name'])}.{outcome['name']}"
