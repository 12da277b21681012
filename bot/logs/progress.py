"""Which test was running at a line, from what test runners print as they go."""

from bot.lazy_pattern import lazy_pattern
from bot.logs.text import Log

UNREPORTED = "unreported"  # as a reader's name: the test failed, and the run died before saying why
NODE = r"(?P<test>[^\s:\[]+\.\w+(?:::[^\s\[]+(?:\[.*?\])?)?)"
# A logger's `ERROR` is followed by a colon or a date.
OUTCOME = r"(?P<outcome>PASSED|FAILED|ERROR(?!:| \d\d)|RERUN|SKIPPED|XFAIL|XPASS)"
STARTED = lazy_pattern(rf"(?=\S+::){NODE}(?: |$)|(?:=+ .*|\d+ \w+.*) in [\d.]+s")
ENDED = lazy_pattern(rf"(?:\S+::.*\s)?(?:\(')?{OUTCOME}\b")
SESSION = lazy_pattern(r"=+ test session starts")
# unittest and cargo print a test's name and three dots, and its outcome when it has one.
_DOTTED = lazy_pattern(r"(?:(?P<name>test\w*) \((?P<owner>[\w.]+)\)|test (?P<path>\S+)) \.\.\.")
_DOTTED_END = lazy_pattern(
    r"(?:.*\.\.\. )?(?:ok|FAIL|FAILED|ERROR|expected failure|(?:skipped|ignored)\b.*)$"
    r"|Ran \d+ tests? in |test result: "
)
_MOST_OUTPUT = 200


def running_test(log: Log, at: int) -> str | None:
    """The test that had started, and not ended, at this line of a verbose run."""
    for index in range(at, max(at - _MOST_OUTPUT, -1), -1):
        line = log[index]
        if ENDED.match(line) or _DOTTED_END.match(line):
            return None
        if started := STARTED.match(line):
            return started["test"]
        if dotted := _DOTTED.match(line):
            return dotted["path"] or unittest_id(dotted["name"], dotted["owner"])
    return None


def dies_in_a_test(log: Log, at: int, stop: int) -> bool:
    """Whether no test begins or ends after this line, in a run that has begun."""
    if not any(log.find(SESSION, 0, at)) and not log.last(_DOTTED, at + 1, _MOST_OUTPUT):
        return False
    later = (log.find(each, at + 1, stop) for each in (STARTED, ENDED, _DOTTED, _DOTTED_END))
    return not any(map(any, later))


def unittest_id(name: str, owner: str | None) -> str:
    """The dotted name that `python -m unittest` takes."""
    if not owner:
        return name
    if name.startswith(("setUp", "tearDown")) or owner.endswith(f".{name}"):
        return owner
    return f"{owner}.{name}"
