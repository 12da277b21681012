"""What a failed job is known to have run. The logs are from really running each script."""

from functools import cache

import pytest

from tests.actions import EXIT, Ended, Step, execute, printed
from tests.ci.jobs import DRIVER, pytest_log, result, settled, shard


def source(owner, *bodies):
    tests = "".join(f"    def test_{n}(self):\n        {body}\n" for n, body in enumerate(bodies))
    return f"import unittest\n\nclass {owner}(unittest.TestCase):\n{tests}"


GREEN = {
    "test_a.py": source("A", "pass", "pass"),
    "test_b.py": source("B", "pass"),
    "test_c.py": source("C", "pass"),
    "Makefile": "all: test lint\ntest:\n\tpytest\nlint:\n\truff check -n --select F .\n",
    "each.sh": "set -e\nfor file in test_*.py; do echo Loading $file; python $file; done\n",
    "ci.sh": "set -e\nfor file in test_*.py; do python -m unittest $file; done\n",
}
COUNTS = {"test_a.py": 2, "test_b.py": 1, "test_c.py": 1}
FAULTS = {
    "none": {},
    "middle": {"test_b.py": source("B", "raise KeyError('rows')")},
    "last": {"test_c.py": source("C", "raise KeyError('rows')")},
    "import": {"test_b.py": "import gone\n"},
    "crash": {"test_b.py": source("B", "import os; os.abort()")},
}


@cache
def ran(script, fault):
    return result(execute(GREEN | FAULTS[fault], [Step("Test", script)]))


def gaps(job):
    return [(gap.kind.name, *gap.names) for gap in job.gaps]


@pytest.mark.parametrize(
    ("script", "fault", "expected"),
    [
        ("pytest", "middle", []),
        ("pytest -x", "middle", [("STOPPED", "test_c.py")]),
        ("pytest -x", "last", []),
        ("pytest -xq", "middle", [("STOPPED",)]),
        ("pytest -xq", "last", []),
        ("pytest", "import", [("STOPPED", "test_a.py", "test_c.py"), ("NOT_LOADED", "test_b.py")]),
        ("pytest --continue-on-collection-errors", "import", [("NOT_LOADED", "test_b.py")]),
        ("pytest", "crash", [("STOPPED", "test_c.py")]),
        ("python -m unittest", "middle", []),
        ("python -m unittest", "import", [("NOT_LOADED", "test_b")]),
        ("python -m unittest -f", "middle", [("LESS_THAN_GREEN",)]),
        ("python -m unittest -f", "last", []),
        ("pytest test_b.py\npytest test_c.py", "middle", [("LATER_COMMANDS", "pytest test_c.py")]),
        ("pytest && ruff check -n --select F .", "last", [("LATER_COMMANDS", "ruff check -n --select F .")]),
        ("bash ci.sh", "middle", [("LESS_THAN_GREEN",)]),
        ("bash ci.sh", "last", []),
        ("bash each.sh", "import", [("STOPPED",)]),
        ("bash each.sh 2>/dev/null", "import", [("LESS_THAN_GREEN", "test_c.py")]),
        ("make", "last", [("LESS_THAN_GREEN", "ruff")]),
        ("make test", "last", []),
    ],
)  # fmt: skip
def test_against_a_green_run(script, fault, expected):
    assert gaps(settled(ran(script, fault), ran(script, "none"), COUNTS)) == expected


@pytest.mark.parametrize(
    ("script", "fault", "expected"),
    [
        ("bash ci.sh", "middle", [("LESS_THAN_GREEN",)]),
        ("bash ci.sh", "last", []),
        ("make test", "last", []),
        ("make", "last", [("UNCOMPARED",)]),
        ("pytest -xq", "last", [("STOPPED",)]),
    ],
)
def test_with_no_green_run_the_commits_own_tests_are_all_there_is_to_go_by(script, fault, expected):
    assert gaps(settled(ran(script, fault), None, COUNTS)) == expected


@pytest.mark.parametrize(
    ("script", "fault", "statuses"),
    [
        ("pytest", "middle", ["PASSED", "FAILED", "PASSED"]),
        ("pytest -x", "middle", ["PASSED", "FAILED", "NOT_RUN"]),
        ("pytest", "import", ["NOT_RUN", "NOT_RUN", "NOT_RUN"]),
        ("pytest test_a.py", "none", ["PASSED", "NOT_RUN", "NOT_RUN"]),
    ],
)
def test_absence_from_the_failures_is_not_a_pass(script, fault, statuses):
    tests = (f"test_{each.lower()}.py::{each}::test_0" for each in "ABC")
    assert [settled(ran(script, fault)).status_of(test).name for test in tests] == statuses


FAILED = printed(pytest_log(test_a="KeyError: 'rows'"), "pytest")
TIMEOUT = "pip._vendor.urllib3.exceptions.ReadTimeoutError: HTTPSConnectionPool(host='packages.example.com', port=443): Read timed out.\n"  # fmt: skip
TESTED = printed("=== 3 passed in 0.10s ===\n", "pytest")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([FAILED, Ended("Upload results", "skipped")], []),
        ([FAILED, Ended("Slow tests", "skipped")], [("SKIPPED_STEP", "Slow tests")]),
        ([Ended("Slow tests", "skipped"), FAILED], []),
        ([printed(DRIVER)], [("MACHINE",)]),
        ([printed(TIMEOUT + EXIT, "pip install .\npytest")], [("MACHINE",)]),
        ([TESTED, printed(TIMEOUT + EXIT, "python upload.py", "Upload results")], []),
    ],
)
def test_steps_that_never_ran(steps, expected):
    assert gaps(settled(result(steps))) == expected


def test_a_job_that_runs_out_of_time_has_stopped_whatever_its_log_says():
    [gap] = result(shard([FAILED], conclusion="timed_out")).gaps
    assert (gap.kind.name, gap.quote[-14:]) == ("STOPPED", "execution time")


def test_a_log_too_large_to_keep_whole_still_shows_that_the_run_stopped():
    start = "=== test session starts ===\ncollected 900000 items\n"
    progress = "".join(f"test_all.py::test_{n} PASSED{' ' * 40}[  9%]\n" for n in range(400_000))
    end = pytest_log(test_a="KeyError: 'rows'").replace("=== 1", "!!! stopping after 1 failures !!!\n=== 1")  # fmt: skip
    [gap] = result(start + progress + end).gaps
    assert (gap.kind.name, gap.tests) == ("STOPPED", 899_997)
