"""Maven's Surefire, Gradle, Ant, and Java's stack traces."""

import re
from bisect import bisect
from collections.abc import Iterator

from bot.logs.sighting import Recovery, Sighting, Weight
from bot.logs.text import Log

_MAX_TRACE = 400
_LEVEL = r"(?:\[(?:ERROR|WARNING|INFO)\] +|Error: +)?"
_SUREFIRE = re.compile(
    rf"(?=.*<<< )(?!.*Tests run:){_LEVEL}(?P<test>\S.*?) +"
    r"(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!"
)
_SUREFIRE_CLASS = re.compile(rf"{_LEVEL}(?:Tests run: .* in |Running )(?P<name>[\w.$]+)$")
_LISTED = re.compile(r"\[ERROR\] {3}(?P<test>[A-Z][\w$]*[.>][\w$.]+)(?::\d+| »)")
_FLAKES = re.compile(rf"{_LEVEL}(?:Flakes|Flaked tests):")
_FLAKES_END = re.compile(rf"{_LEVEL}(?:Tests run|Flakes|Flaked tests):")
_FLAKE = re.compile(rf"{_LEVEL}(?P<test>[\w$]+(?:\.[\w$]+)+)(?:\(.*\))?$")
_MAVEN_VERDICT = re.compile(
    r"\[INFO\] BUILD SUCCESS|\[ERROR\] Failed to execute goal (?P<goal>\S*)"
)
_TEST_GOAL = re.compile(r"surefire|failsafe|test\b|invoker")
_GRADLE = re.compile(r"(?=.* FAILED$)(?P<owner>[\w.$][^>]*?) > (?P<name>.+) FAILED$")
_ANT = re.compile(r"Testcase: (?P<test>\S+?\([\w.$]+\)):\s+(?:FAILED|Caused an ERROR)")
_JUNIT = re.compile(r"\d+\) (?P<test>\S+\([\w.$]+\))$")
_METHOD_FIRST = re.compile(r"(?P<method>[^(]+)\((?P<owner>[\w$]+(?:\.[\w$]+)+)\)")
_NEXT_TEST = re.compile(
    r"\[(?:ERROR|WARNING|INFO)\]|.* Time elapsed: |Running |Results ?:|Testcase: |Test \S+ FAILED"
    r"|\d+\) \w|##\[|Tests run: |Testsuite: "
)
_NOT_INDENTED = re.compile(r"\S")
_THROWABLE = re.compile(
    r'\s*(?P<lead>Caused by: |Exception in thread ".*?" )?(?:[a-z_][\w$]*\.)+[A-Z][\w$]*'
    r"(?:Exception|Error|Failure|Throwable)[\w$]*(?P<message>: ?.*| at \S+)?$"
)
_FRAME = re.compile(r"\s+(?:at \S+\(|\.\.\. \d+ )")
_NOT_TRACE = re.compile(r"(?!\s+(?:at |\.\.\. \d+ |Suppressed: )|\s*Caused by:)")
_WENT_WRONG = re.compile(r"\* What went wrong:")
_WENT_WRONG_END = re.compile(r"\* (?:Try|Exception is):|BUILD FAILED")
_ENFORCER_RULE = re.compile(r"\[(?:WARNING|ERROR)\] Rule \d+: \S+ failed with message:$")
_POINTS_ELSEWHERE = re.compile(
    r"Look above for|"
    r"failing tests|Compilation (?:failed|failure|error)|non-zero exit|test failures"
    r"|See (?:the|log)|violations were found|failed with \d+ bugs"
    r"|Command execution failed|You have \d+ \w+ violation"
)
_ANT_FAILED = re.compile(r"BUILD FAILED$")


def read_tests(log: Log) -> Iterator[Sighting | Recovery]:
    verdicts = list(log.find(_MAVEN_VERDICT))
    places = [at for at, _ in verdicts]
    for at, found in log.find(_SUREFIRE):
        verdict = verdicts[bisect(places, at) :][:1]
        tolerated = verdict and not _TEST_GOAL.search(verdict[0][1]["goal"] or "")
        test = _test_name(found["test"])
        if "." not in test and (owner := log.last(_SUREFIRE_CLASS, at, 2000)):
            test = f"{owner['name']}.{test}"
        report = range(at, log.until(_NEXT_TEST, at + 1, _MAX_TRACE))
        yield _thrown(log, report, Weight.SUMMARY if tolerated else Weight.TEST, test)
    if not any(log.find(_SUREFIRE)):
        for at, found in log.find(_LISTED):
            yield Sighting(at, range(at, at + 1), Weight.TEST, "jvm", found["test"])
    for start, _ in log.find(_FLAKES):
        for at, flake in log.find(_FLAKE, start, log.until(_FLAKES_END, start + 1, 2000)):
            yield Recovery(at, flake["test"])
    for at, found in log.find(_GRADLE):
        report = range(at, log.until(_NOT_INDENTED, at + 1, _MAX_TRACE))
        yield _thrown(log, report, Weight.TEST, f"{found['owner']}.{found['name']}")
    for at, found in (*log.find(_ANT), *log.find(_JUNIT)):
        report = range(at, log.until(_NEXT_TEST, at + 1, _MAX_TRACE))
        yield _thrown(log, report, Weight.TEST, _test_name(found["test"]))


def read_traces(log: Log) -> Iterator[Sighting]:
    """Java programs log stack traces freely, so only an uncaught one counts for much."""
    stop = 0
    for at, found in log.find(_THROWABLE):
        frames = log.until(_FRAME, at + 1, 6)
        if at >= stop and _FRAME.match(log[frames]):
            stop = log.until(_NOT_TRACE, frames, _MAX_TRACE)
            uncaught = (found["lead"] or "").startswith("Exception")
            yield _thrown(log, range(at, stop), Weight.FATAL if uncaught else Weight.ERROR, None)


def read_builds(log: Log) -> Iterator[Sighting]:
    """The build tool's own account, which is the cause unless it points to a compiler or tests."""
    for at, _ in log.find(_ENFORCER_RULE):
        if len(lines := log.filled(at, at + 4)) > 1 and not log[lines[1]].startswith("[INFO]"):
            yield Sighting(lines[1], range(at, lines[1] + 1), Weight.FATAL, "maven", None, lines)
    for at, _ in log.find(_WENT_WRONG):
        if lines := log.filled(at + 1, log.until(_WENT_WRONG_END, at + 1, 40)):
            yield _verdict(log, _innermost(log, lines), lines, "gradle")
    for at, found in log.find(_MAVEN_VERDICT):
        if found["goal"]:
            lines = [index for index in range(at, at + 4) if log[index].startswith("[ERROR] ")]
            yield _verdict(log, at, lines, "maven")
    for at, _ in log.find(_ANT_FAILED):
        if lines := log.filled(at + 1, at + 4):
            yield Sighting(lines[0], range(at, lines[-1]), Weight.HINT, "ant")


def _verdict(log: Log, at: int, lines: list[int], reader: str) -> Sighting:
    vague = any(_POINTS_ELSEWHERE.search(log[index]) for index in lines[:4])
    weight = Weight.HINT if vague else Weight.FATAL - 1
    report = range(lines[0], lines[0] + 1 if vague else lines[-1] + 1)
    return Sighting(
        at, report, weight, reader, None, [*range(at, min(at + 3, report.stop)), *lines]
    )


def _innermost(log: Log, lines: list[int]) -> int:
    """Gradle nests each cause under a `>`. If that only names a file, the message follows it."""
    causes = [index for index in lines if log[index].lstrip().startswith("> ")] or lines[:1]
    at = causes[-1]
    return at + 1 if len(log[at].split()) <= 2 and at + 1 in lines else at


def _thrown(log: Log, report: range, weight: float, test: str | None) -> Sighting:
    """The last `Caused by` that has a message is the root."""
    chain = list(log.find(_THROWABLE, report.start, report.stop))
    text = [
        index for index in log.filled(report.start, report.stop) if not _FRAME.match(log[index])
    ]
    causes = [
        at
        for at, found in chain
        if (found["lead"] or log[at - 1].endswith("Caused by:")) and found["message"]
    ]
    at = root = causes[-1] if causes else chain[0][0] if chain else text[min(1, len(text) - 1)]
    following = [index for index in text if root < index < root + 6]
    if log[root].endswith(":") and following:
        at = following[0]
    outer = [index for index, _ in chain[:1]]
    place = [index for index, _ in log.find(_FRAME, root, report.stop)][:1]
    return Sighting(at, report, weight, "jvm", test, [root, *outer, *following[:3], *place])


def _test_name(text: str) -> str:
    found = _METHOD_FIRST.fullmatch(text)
    return f"{found['owner']}.{found['method']}" if found else text
