"""Python's own reports: tracebacks, syntax errors and faulthandler's dumps."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from bot.lazy_pattern import lazy_pattern
from bot.logs.cues import weigh
from bot.logs.exceptions import (
    GRAPH_ERROR,
    OPENING,
    Raised,
    exception_after,
    graph_reason,
    is_symptom,
    is_wrapper,
    leads_to_more,
    root_of,
)
from bot.logs.failure import Frame
from bot.logs.frames import frames_in
from bot.logs.prefixes import QUIET_LEVEL
from bot.logs.progress import running_test
from bot.logs.readers.pytest import doctest_failure
from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_MAX_TRACEBACK = 600
_MAX_CHAINS = 5000
_MAX_MESSAGE = 30
_LEAD_IN = 12  # native libraries print their own error first, and then Python raises
_MAX_DUMP = 3000
_PART_OF_A_DUMP = lazy_pattern(r"$|\s|frame #\d|#\d+ |Exception raised from |\S.{0,40}:$|.*\s@ +0x")
_LINK = lazy_pattern(r".*(?:The above exception was the direct cause|During handling of the above)")
_SURVIVED = lazy_pattern(r"Exception ignored|--- Logging error|[Ff]alling back to \w")
_MAYBE_SURVIVED = lazy_pattern(r"\bWARN(?:ING)?\b|[Rr]etrying")
# What one rank sees when another has died, which is the better suspect if it said why.
_LOST_PEER = lazy_pattern(
    r"remote process exited|(?:gloo/transport|Dist\w+Error).*(?:Connection \w+ by peer|Broken pipe)"
    r"|DistNetworkError|Socket Timeout"
)
# What a program raises when it uses the result of a call that has just logged its failure.
_AFTER_EFFECT = lazy_pattern(r"'NoneType' object|CU(?:BLAS|DNN)_STATUS_|miopenStatus|[Ff]ailed to ")
# An exception that stands by itself, and does not tell of some other failure.
_OWN_FAULT = lazy_pattern(
    r"\w+Error: (?!.*(?i:NoneType|fail|error|time|connect|closed|died|dead))|.*[Oo]ut of memory"
)
# No program gets over these, even if it catches them.
_GRAVE = lazy_pattern(r"(?i)(?:cuda|hip|nccl) error|out of memory|fatal|hit an exception")
_CLEAN_UP = lazy_pattern(r".*, in _run_finalizers$")
_TOP_OF_STACK = lazy_pattern(
    r'.*File "(?P<file>[^"]*)", line (?P<line>\d{1,9}), in (?:<module>|_run_module_as_main)$'
)
_LOGGED = lazy_pattern(r"(?:ERROR|WARNING):[\w.]+:|\W?\d[\d:,. T-]{7,}.{0,40}\b(?:ERROR|WARNING)\b")
_SIDE_THREAD = lazy_pattern(r"Exception in thread ")
_AT_EXIT = lazy_pattern(r"Python runtime state: finalizing")
_OTHER_OUTPUT = lazy_pattern(
    r"##\[|Got exit code|\S+ (?:\d+/\d+ )?failed!|\+ |\s*\[end of output|g?make\b|[=_]{5}|FAILED"
    r"|\S+::|(?:ERROR|INFO|WARNING)\b|[EFIW]\d{4} |srun: |slurmstepd"
    r"|.*(?:Fatal Python error|terminate called)|[a-z]+: (?:\S+: )?[Cc]annot "
)
_BARE_FRAME = lazy_pattern(r'\s*File "[^"]+", line \d+$')
_SYNTAX_ERROR = lazy_pattern(r"(?:Syntax|Indentation|Tab)Error: ")
_FATAL = lazy_pattern(
    r".*Fatal Python error: |.*Windows fatal exception: |Timeout \(\d+:\d\d:\d\d[.\d]*\)!"
)
_NOT_DUMP = lazy_pattern(
    r"(?!\s*$|\s+File |\s+<no Python|\s+\.\.\.|Thread |Current thread|Stack |\s+Garbage)"
)
_CURRENT_THREAD = lazy_pattern(r"Current thread ")
_DOCTEST = lazy_pattern(r'File ".*", line [\d?]+, in (?P<test>\S+)$')
_DOCTEST_END = lazy_pattern(r"\*{70}|Trying:$|##\[")
_BLANK = lazy_pattern(r"$")
_TEST_FILE = lazy_pattern(r"(?:^|[/\\])(?:test_\w+|(?!run_)\w+_test)\.py$")


def read_tracebacks(log: Log) -> Iterator[Sighting]:
    chains = list(islice(_chains(log), _MAX_CHAINS))
    roots = [root_of(log, chain) for _, chain in chains]
    ends = (
        start
        for (start, _), (headline, _) in zip(chains, roots, strict=True)
        if _is_uncaught(log, start)
        if _OWN_FAULT.match(log[headline]) and not is_symptom(log[headline])
    )
    end, previous = max(ends, default=-1), -_LEAD_IN
    for (start, chain), (headline, evidence) in zip(chains, roots, strict=True):
        report = range(start, chain[-1].stop)
        weight = _weight(log, start, log[headline], has_company=len(chains) > 1)
        if start < end and _was_outlived(log, start, chain, end):
            weight = min(weight, Weight.ERROR)
        lead_in = _lead_in(log[headline], since_previous=start - previous - 1)
        test, previous = imported_test(log, report), chain[-1].at
        yield Sighting(headline, report, weight, "python", test, evidence, lead_in)


def _chains(log: Log) -> Iterator[tuple[int, list[Raised]]]:
    stop = 0
    for start, _ in log.find(OPENING):
        if start >= stop and (chain := _chain(log, start)):
            stop = chain[-1].stop
            yield start, chain


def _weight(log: Log, start: int, headline: str, has_company: bool) -> float:
    if is_wrapper(headline):
        return max(Weight.SUMMARY + 15, weigh(headline))
    if QUIET_LEVEL.search(log[start]):
        return Weight.HINT
    above, uncaught = log[start - 1], _is_uncaught(log, start)
    survived = _SURVIVED.search(above) or _CLEAN_UP.match(log[start + 1])
    if survived or (_MAYBE_SURVIVED.search(above) and not uncaught):
        return max(Weight.HINT, weigh(headline) - 8)
    if _LOST_PEER.search(headline):
        return Weight.FATAL - 6
    if headline == "KeyboardInterrupt" or (has_company and is_symptom(headline)):
        return Weight.FATAL - 15
    if uncaught and _AFTER_EFFECT.search(headline) and weigh(above) >= Weight.ERROR:
        return Weight.ERROR - 3
    # Where ranks print at once, an exception's name can be parted from its message.
    return Weight.FATAL if " " in headline else Weight.FATAL - 1


def _lead_in(headline: str, since_previous: int) -> int:
    """How many lines above may bear on its cause. An earlier exception is a suspect of its own."""
    if is_symptom(headline):
        return _LEAD_IN
    by_python = headline.startswith(("ValueError", "FileNotFound")) and _OWN_FAULT.match(headline)
    return 0 if by_python else min(_LEAD_IN, since_previous)


def _is_uncaught(log: Log, start: int) -> bool:
    """A traceback begins at the frame that caught its exception, or else at the program's first."""
    frame = log[start + 1]
    in_a_library = "-packages" in frame and "__main__" not in frame  # it tried an optional import
    return bool(_TOP_OF_STACK.match(frame)) and not in_a_library


def _was_outlived(log: Log, start: int, chain: list[Raised], end: int) -> bool:
    """Whether the program only printed this exception, and went on to the traceback at `end`."""
    if any(_GRAVE.search(log[index]) for index in (start - 1, *(each.at for each in chain))):
        return False
    last = max(index for index, _ in log.find(OPENING, start, chain[-1].at))
    went_on = bool(log[chain[-1].at + 1]) and not OPENING.match(log[chain[-1].at + 1])
    if _is_uncaught(log, last):  # or else it was caught at the top of a module, which looks alike
        is_logged = went_on and _LOGGED.match(log[start - 1])
        return bool(is_logged) or _is_further_on(log[end + 1], log[last + 1])
    if " in _bootstrap" in log[last + 1]:
        return bool(_SIDE_THREAD.match(log[start - 1]))
    return went_on


def _is_further_on(frame: str, earlier: str) -> bool:
    """Whether it is a later line of the same script, which so did not die at the earlier."""
    one, other = _TOP_OF_STACK.match(frame), _TOP_OF_STACK.match(earlier)
    if not (one and other) or one["file"] != other["file"] or one["file"].startswith("<"):
        return False
    return int(one["line"]) > int(other["line"])


def read_syntax_errors(log: Log) -> Iterator[Sighting]:
    """A script that does not compile never runs, so its error has no `Traceback` line."""
    for at, _ in log.find(_SYNTAX_ERROR):
        for start, _ in log.find(_BARE_FRAME, at - 4, at):
            report = range(start, at + 1)
            yield Sighting(at, report, Weight.FATAL, "python", imported_test(log, report), report)


def read_doctests(log: Log) -> Iterator[Sighting]:
    """As `python -m doctest` and Sphinx print them."""
    for at, found in log.find(_DOCTEST):
        if log[at + 1] == "Failed example:":
            report = range(at, log.until(_DOCTEST_END, at + 1, _MAX_TRACEBACK))
            if sighting := doctest_failure(log, report, found["test"]):
                yield sighting


def read_fault_dumps(log: Log) -> Iterator[Sighting]:
    for at, _ in log.find(_FATAL):
        stop = log.until(_NOT_DUMP, at + 1, _MAX_TRACEBACK)
        current = log.until(_CURRENT_THREAD, at, stop - at)
        stack = range(at, stop)
        if current < stop:
            stack = range(current, log.until(_BLANK, current, stop - current))
        frames = frames_in([log[index] for index in stack])
        test = _test_on_stack(log, at, stop, frames) or running_test(log, at)
        places = [index for index in stack if 'File "' in log[index]]
        evidence = [*places[:2], *(index for index in places if " in test" in log[index])]
        before = _last_words(log, at) if "Aborted" in log[at] else range(0)
        report, weight = range(at, stop), Weight.TEST
        if not test and _follows_the_end(log, at, frames):
            before, weight = range(0), Weight.ERROR
        yield Sighting(at, report, weight, "python", test, evidence, _LEAD_IN, before, frames)


def _follows_the_end(log: Log, crash: int, frames: Sequence[Frame]) -> bool:
    """Whether the interpreter crashed as it shut down after an exception."""
    was_ending = not frames or _AT_EXIT.match(log[crash + 1])
    return bool(was_ending and log.last(_TOP_OF_STACK, crash, 100))


def _last_words(log: Log, abort: int) -> range:
    """Where a process said why it aborts. Stacks and dumps of any length may lie in between."""
    start, left = abort, 2 * _LEAD_IN
    while left and start > max(abort - _MAX_DUMP, 0):
        start -= 1
        left -= not _PART_OF_A_DUMP.match(log[start])
    return range(start, abort)


def _test_on_stack(log: Log, at: int, stop: int, frames: Sequence[Frame]) -> str | None:
    """A frame gives no class and no parameters, so pytest's id is better, if it printed one."""
    frame = next((each for each in frames if (each.function or "").startswith("test")), None)
    if not frame:
        return None
    node = re.compile(rf"(?:FAILED )?(\S+::{re.escape(frame.function or '')}\S*)")
    found = log.last(node, at + 1, 200) or log.last(node, stop + 200, 200)
    return found[1] if found else f"{frame.file}::{frame.function}"


def _chain(log: Log, start: int) -> list[Raised]:
    """The traceback at `start`, and those that are chained to it or wrapped in it."""
    chain: list[Raised] = []
    while True:
        at = exception_after(log, start, log.until(OPENING, start + 1, _MAX_TRACEBACK))
        if at is None:
            return chain
        start = log.until(OPENING, at + 1, _MAX_MESSAGE)
        linked = any(log.find(_LINK, at, start)) or (is_wrapper(log[at]) and start - at < 6)
        if not (linked and OPENING.match(log[start])):
            return [*chain, Raised(at, _end_of_message(log, at, start))]
        chain.append(Raised(at, start))


def _end_of_message(log: Log, at: int, limit: int) -> int:
    """Nothing marks the end of a message, so it is taken to last until something else begins."""
    if log[at].endswith(GRAPH_ERROR):
        return min(graph_reason(log, at, at + _MAX_TRACEBACK) + 4, len(log))
    length = _MAX_MESSAGE if leads_to_more(log[at]) else 8
    framed = log[at] == "ImportError:" and log[at + 1].startswith("=====")  # CuPy's advice
    start = at + 2 if framed else at + 1
    return log.until(_OTHER_OUTPUT, start, min(length, limit - start))


def imported_test(log: Log, report: range) -> str | None:
    """The test file, when that is what died before it could run any test."""
    frames = frames_in([log[index] for index in report])
    files = (each.file for each in frames if each.function in ("<module>", None))
    return next(filter(_TEST_FILE.search, files), None)
