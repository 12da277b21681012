"""What a job's JUnit reports add to its log."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.ci.matching import fingerprint
from bot.logs.failure import Reading

REPORT_ARTIFACTS = ("*junit*", "*test?report*", "*test?result*")


def merged(log: Sequence[Reading], reports: Sequence[Reading]) -> list[Reading]:
    """Both tell of the same tests. The log's word stands, as only it says what passed on a retry
    in a new process, and as a baseline may have no report to compare with."""
    told = {_short(failure.test) for each in log for failure in each.failures if failure.test}
    told |= {_short(test) for each in log for test in each.flaky_tests}
    news = [
        replace(each, failures=tuple(f for f in each.failures if _short(f.test or "") not in told))
        for each in reports
    ]
    explains = any(f.test or fingerprint(f) for each in log for f in each.failures)
    return [*log, *news] if explains else [*news, *log]


def likeness(artifact: str, job: str) -> int:
    """How many words an artifact's name shares with a job's."""
    return len(_words(artifact) & _words(job))


def _short(test: str) -> tuple[str, ...]:
    """`tests/test_a.py::test_x[1]` in a log is `tests.test_a.test_x[1]` in a report."""
    name, _, parameters = test.partition("[")
    return (*re.split(r"\.py::|::|[./#]", name)[-2:], parameters)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", name.lower()))
