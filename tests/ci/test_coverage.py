"""What a failed job is known to have run. The logs are from really running each script."""

from functools import cache

import pytest

from bot.ci.workload import GreenRun, compared, runs_checks
from tests.actions import EXIT, Ended, Step, execute, printed
from tests.ci.jobs import DRIVER, PASS, pytest_log, result, settled, shard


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
        ("for f in test_[bc].py; do pytest -q $f; done; pyflakes .", "last", [("LATER_COMMANDS", "pyflakes .")]),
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
        ([FAILED, Ended("Post install tests", "skipped")], [("SKIPPED_STEP", "Post install tests")]),
        ([Ended("Set up tests", "success"), FAILED, Ended("Post Set up tests", "skipped")], []),
        ([Ended("Slow tests", "skipped"), FAILED], []),
        ([printed(DRIVER)], [("MACHINE",)]),
        ([printed(TIMEOUT + EXIT, "pip install .\npytest")], [("MACHINE",)]),
        ([TESTED, printed(TIMEOUT + EXIT, "python upload.py", "Upload results")], []),
    ],
)  # fmt: skip
def test_steps_that_never_ran(steps, expected):
    assert gaps(settled(result(steps))) == expected


@pytest.mark.parametrize(
    ("script", "output", "expected"),
    [
        ("coverage report --fail-under=90", "", [("LESS_THAN_GREEN", "coverage report --fail-under=90")]),
        ("flake8 --statistics", "", [("LESS_THAN_GREEN", "flake8 --statistics")]),
        ("./report.sh", PASS, [("LESS_THAN_GREEN", "pytest")]),
        ("coverage report", "", []),
        ("./report.sh", "Sent\n", []),
        ("git diff --quiet || git commit -am Update", "", []),
        ("mvn deploy", "", []),
    ],
)  # fmt: skip
def test_a_skipped_step_with_a_chores_name_counts_if_it_checks_when_green(script, output, expected):
    green = result([TESTED, printed(output, script, "Report")])
    assert gaps(settled(result([FAILED, Ended("Report", "skipped")]), green)) == expected


@pytest.mark.parametrize(
    ("name", "when_green", "holds"),
    [
        ("cache", TESTED, True),
        ("release", printed("Sent\n", "twine upload dist/*"), False),
        ("all-green", printed("Fine\n", "echo Fine"), False),
        ("slow", printed("Fine\n", "./slow.sh"), True),
    ],
)
def test_a_skipped_job_with_a_chores_name_counts_if_it_checks_when_green(name, when_green, holds):
    checking = frozenset([name] if runs_checks(shard([when_green]).account) else [])
    green = GreenRun([shard([TESTED]).account], frozenset(), {}, checking)
    job = compared(result([FAILED], skipped_jobs=(name,)), {}, green)
    assert gaps(job) == ([("SKIPPED_JOBS", name)] if holds else [])


ROWS = pytest_log(test_a="KeyError: 'rows'").removesuffix(EXIT)
TYPED = "Success: no issues found in 1 source file\n"
MISTYPED = "a/x.py:1: error: No such name  [name-defined]\nFound 1 error in 1 file (checked 1 source file)\n"  # fmt: skip
UNUSED = "a/x.py:1:1: F401 'os' imported but unused\n"
TAP = "{} 1 - a\n1..1\n# tests 1\n# fail {}\n"
TAP_OK, TAP_NOT_OK = TAP.format("ok", 0), TAP.format("not ok", 1)
MYPY_LOOP = "for d in a b; do mypy $d; done"
LESS = "LESS_THAN_GREEN"

# The script, what it prints when green, what it printed before it failed, and the gaps.
LATER_CHECKS = {
    "a loop's first turn": (MYPY_LOOP, TYPED * 2, MISTYPED, [(LESS, "mypy (run 2 of 2)")]),
    "its last turn": (MYPY_LOOP, TYPED * 2, TYPED + MISTYPED, []),
    "a turn that nothing counts": ("for d in a b; do flake8 $d; done", "", UNUSED, [("UNCOMPARED",)]),
    "a linter after a loop": ("for d in a b; do cd $d; done; flake8", "", UNUSED, []),
    "a linter echoed twice": ("make lint", "flake8 a\nflake8 b\n", f"flake8 a\n{UNUSED}", [(LESS, "flake8 (run 2 of 2)")]),
    "the first of two TAP runs": ("npm test", TAP_OK * 2, TAP_NOT_OK, [(LESS, "node (run 2 of 2)")]),
    "the second": ("npm test", TAP_OK * 2, TAP_OK + TAP_NOT_OK, []),
    "a green run that tried twice": ("make types", MISTYPED + TYPED, MISTYPED, []),
    "an echoed module": ("make test", f"{PASS}python -m doctest README.md\n", ROWS, [(LESS, "doctest")]),
    "an echoed assertion": ("make test", f"{PASS}git diff --exit-code\n", ROWS, [(LESS, "git diff")]),
    "an unknown tool": ("make test", f"{PASS}sphinx-build -W docs out\n", ROWS, [(LESS,)]),
    "a check that announces itself": ("bash ci.sh", f"{PASS}Checking the examples\n", ROWS, [(LESS,)]),
    "one that only says it passed": ("make check", f"{PASS}smoke test: 1 check OK\n", ROWS, [(LESS,)]),
    "one that ran all the same": ("bash ci.sh", f"{PASS}smoke: 1 OK\n", f"{ROWS}smoke: 2 OK\n", []),
    "a wrapper's sign-off": ("bash ci.sh", f"{PASS}All tests passed!\nDone in 3s\n", ROWS, []),
    "its chores": ("make test", f"{PASS}python -m coverage xml\nrm -rf build\n", ROWS, []),
    "tox's total": ("tox", f"{PASS}  py311: OK (1.20 seconds)\n  congratulations :)\n", ROWS, []),
}  # fmt: skip


@pytest.mark.parametrize(("script", "green", "red", "expected"), LATER_CHECKS.values(), ids=LATER_CHECKS)  # fmt: skip
def test_what_a_green_run_goes_on_to(script, green, red, expected):
    job = settled(result([printed(red + EXIT, script)]), result([printed(green, script)]))
    assert gaps(job) == expected


@pytest.mark.parametrize(
    ("script", "unreached"),
    [
        ("pytest\ngit diff --exit-code", "git diff --exit-code"),
        ("pytest\ngit diff --quiet || { echo Stale; exit 1; }", "git diff --quiet"),
        ('pytest\nif [ -n "$(git status --porcelain)" ]; then exit 1; fi', "[ -n $(git…) ]"),
        ("make test && pip check", "pip check"),
        ("pytest\ngcovr --fail-under-line 80", "gcovr --fail-under-line 80"),
        ("pytest\nflake8 || { echo Untidy; exit 1; }", "flake8"),
        ("pip check\npytest\ngit diff", None),
        ("pytest || bad=1\ngit diff --exit-code\nexit $bad", None),
        ("pytest\ngit diff --quiet || git commit -am Update", None),
    ],
)
def test_a_silent_check_after_the_tests_that_failed(script, unreached):
    job = settled(result([printed(ROWS + EXIT, script)]), result([printed(PASS, script)]))
    assert gaps(job) == ([("LATER_COMMANDS", unreached)] if unreached else [])


@pytest.mark.parametrize(
    ("script", "body", "expected"),
    [
        ("gcc -c a.c", "return n;", []),
        ("gcc a.c -o app", "return n;", [("LATER_COMMANDS", "ld")]),
        ("gcc a.c -o app", "int h(void); return h();", []),
        ("gcc -Wfatal-errors -c a.c", "return n;", [("STOPPED",)]),
        ("gcc -fmax-errors=1 -c a.c", "return n + m + k;", [("STOPPED",)]),
    ],
)
def test_how_far_a_compiler_got(script, body, expected):
    steps = execute({"a.c": f"int main(void) {{ {body} }}\n"}, [Step("Build", script)])
    assert gaps(settled(result(steps))) == expected


@pytest.mark.parametrize(
    ("before", "test", "expected"),
    [
        ("", "test_c.py::test_0", []),
        ("", "test_b.py::test_0", [("STOPPED",)]),
        ("", "test_c.py::test_0[1]", [("STOPPED",)]),
        ("bringing up nodes...\n", "test_c.py::test_0", [("STOPPED",)]),
    ],
)
def test_as_many_tests_as_when_green_do_not_overrule_a_stop(before, test, expected):
    log = (
        f"{before}..F\n=== short test summary info ===\nFAILED {test} - KeyError: 'rows'\n"
        f"!!! stopping after 1 failures !!!\n1 failed, 2 passed in 0.10s\n{EXIT}"
    )
    green = result("...\n3 passed in 0.10s\n")
    assert gaps(settled(result(log), green, COUNTS)) == expected


def test_a_job_that_runs_out_of_time_has_stopped_whatever_its_log_says():
    [gap] = result(shard([FAILED], conclusion="timed_out")).gaps
    assert (gap.kind.name, gap.quote[-14:]) == ("STOPPED", "execution time")


def test_a_log_too_large_to_keep_whole_still_shows_that_the_run_stopped():
    start = "=== test session starts ===\ncollected 900000 items\n"
    progress = "".join(f"test_all.py::test_{n} PASSED{' ' * 40}[  9%]\n" for n in range(400_000))
    end = pytest_log(test_a="KeyError: 'rows'").replace("=== 1", "!!! stopping after 1 failures !!!\n=== 1")  # fmt: skip
    [gap] = result(start + progress + end).gaps
    assert (gap.kind.name, gap.tests) == ("STOPPED", 899_997)
