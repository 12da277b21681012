"""Whole job logs: their decoration, their steps, their retries and their size."""

from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config.rules import Rule
from bot.diagnosis.diagnose import diagnose_log, diagnose_text, noise_in
from bot.logs.job_log import read_passed_job
from bot.logs.steps import FailedStep

EXIT = "##[error]Process completed with exit code 1."
CLEAN_UP = "Cleaning up orphan processes"
TRACEBACK = [
    "Traceback (most recent call last):",
    '  File "a.py", line 3, in run',
    "ValueError: no lanes",
]
PASSES = "test_ops.py::test_errors_cuda PASSED [ 42%]\n" * 60_000


def step(command, *output):
    return [
        f"##[group]Run {command}",
        command,
        "shell: /usr/bin/bash -e {0}",
        "##[endgroup]",
        *output,
    ]


def failed_test(name, error):
    return [
        "=== FAILURES ===",
        f"___ {name} ___",
        f"E   {error}",
        "=== short test summary info ===",
        f"FAILED [0.1s] test_a.py::{name} - {error}",
        "=== 1 failed in 1.00s ===",
    ]


def stream(*lines):
    return BytesIO("\n".join(lines).encode())


def headlines(*lines, **options):
    return [finding.headline for finding in diagnose_log(stream(*lines), **options).findings]


@pytest.mark.parametrize(
    "decoration",
    [
        "2026-03-18T21:04:11.1234567Z {}",
        "\ufeff2026-03-18T21:04:11.1234567Z \x1b[31m{}\x1b[0m\r",
        "test (cuda)\tRun tests\t2026-03-18T21:04:11.1234567Z ^[[31m{}^[[0m",
        "\x1b_bk;t=1778140814768\x07{}",
        "[2026-03-18T21:04:11Z] (Worker pid=12) ERROR 03-18 21:04:11 [core.py:7] {}",
        "21:04:11 #12 3.456 [rank0]: {}",
        " 10%|#    |\r{}",
    ],
)
def test_decoration_is_removed(decoration):
    [finding] = diagnose_text("\n".join(map(decoration.format, ["start", *TRACEBACK]))).findings

    assert (finding.headline, finding.failures[0].line) == ("ValueError: no lanes", 4)
    assert finding.failures[0].frames[0].file == "a.py"


def test_invalid_bytes_and_a_huge_line_are_passed_over():
    log = b"\xc3\x28\xff broken\n" + b"x" * 450_000 + b"\n" + "\n".join(TRACEBACK).encode()

    assert diagnose_log(BytesIO(log)).findings[0].failures[0].line == 5


@pytest.mark.parametrize(
    "lines",
    [
        [*step("make", *TRACEBACK, "FATAL: carrying on"), CLEAN_UP],
        [
            *step("pytest", *failed_test("test_x", "assert 0"), "=== 1 passed in 1.00s ==="),
            CLEAN_UP,
        ],
        [*failed_test("test_x", "assert 0"), "Finished: SUCCESS"],
        [*TRACEBACK, "test_fallback (test_a.A.test_fallback) ... ok", "OK"],
        ["Compiling quick-error v2.0.1", "-- Performing Test HAVE_AVX - Failed", "0 errors"],
    ],
)
def test_a_job_that_passed_has_no_findings(lines):
    assert headlines(*lines) == []


def test_a_script_that_the_runner_echoes_is_not_its_output():
    assert headlines(*step("ERROR: no driver was found", "the lock file is stale", EXIT)) == [
        "the lock file is stale"
    ]


def test_a_tolerated_step_yields_to_the_real_work():
    tolerated = step("mv", "mv: cannot stat 'results.json': No such file or directory", EXIT)

    assert headlines(*tolerated, *step("test", *["working"] * 100, *TRACEBACK, EXIT)) == [
        "ValueError: no lanes"
    ]


def test_steps_that_fail_in_the_wake_of_the_first_are_left_out():
    first = step("download", "##[error]Artifact not found for name: wheel")

    assert headlines(*first, *step("report", *TRACEBACK, EXIT)) == [
        "Artifact not found for name: wheel"
    ]


def test_a_step_that_only_checks_results_points_to_the_tests():
    tests = step("pytest || true", *failed_test("test_x", "assert 1 == 2"))

    assert headlines(*tests, *step("check", "Some tests failed", EXIT)) == ["assert 1 == 2"]


def test_the_step_that_the_api_names_is_preferred():
    driver = [f"2026-03-18T21:00:00.1Z {line}" for line in step("driver", *TRACEBACK, EXIT)]
    tests = [f"2026-03-18T21:05:00.1Z {line}" for line in step("test", "error: no tests ran", EXIT)]
    time = datetime(2026, 3, 18, 21, 5, tzinfo=UTC)

    assert headlines(*driver, *tests) == ["ValueError: no lanes"]
    assert headlines(*driver, *tests, failed_steps=[FailedStep("Test", time, time)]) == [
        "error: no tests ran"
    ]


def test_what_a_passing_log_prints_too_is_subtracted():
    deliberate = failed_test("test_deliberate", "RuntimeError: at 0x7f0012345678")
    noise = noise_in(
        read_passed_job(stream(*failed_test("test_deliberate", "RuntimeError: at 0x7fabcdef0000")))
    )

    assert headlines(*deliberate, "error: the schema changed", EXIT, noise=noise) == [
        "error: the schema changed"
    ]


def test_a_test_that_was_flaky_in_the_passing_log_is_not_noise():
    failure = failed_test("test_x", "KeyError: 1")
    noise = noise_in(read_passed_job(stream(*failure, "Test succeeded in new process, continuing")))

    assert headlines(*failure, EXIT, noise=noise) == ["KeyError: 1"]


@pytest.mark.parametrize(
    "retry",
    [
        [
            "Retrying single test...",
            "=== 1 passed in 1.00s ===",
            "Test succeeded in new process, continuing",
        ],
        [
            "The following tests failed and then succeeded when run in a new process['test/test_a.py::test_x']"
        ],
        ["Got exit code 1, retrying (retries left=2)"],
    ],
)
def test_run_test_py_retries_in_a_new_process(retry):
    lines = [
        *failed_test("test_x", "IndexError: flaky"),
        *retry,
        *failed_test("test_y", "KeyError: 1"),
        EXIT,
    ]

    diagnosis = diagnose_log(stream(*lines))

    assert [finding.tests for finding in diagnosis.findings] == [("test_a.py::test_y",)]
    assert diagnosis.flaky_tests == ("test_a.py::test_x",)


def test_a_test_that_passes_in_another_configuration_still_fails_the_job():
    first = ["test_a.py::test_x FAILED", *failed_test("test_x", "assert 1 == 2")]

    diagnosis = diagnose_log(stream(*first, "test_a.py::test_x PASSED", EXIT))

    assert (diagnosis.findings[0].headline, diagnosis.flaky_tests) == ("assert 1 == 2", ())


@pytest.mark.parametrize(
    ("command", "variables"),
    [
        ("A=1 B='two words' python test/test_a.py C=3", (("A", "1"), ("B", "two words"))),
        ("A='unclosed python test/test_a.py", ()),
        ("$(true) A=1 python test/test_a.py", ()),
    ],
)
def test_only_leading_assignments_are_variables(command, variables):
    lines = [
        *TRACEBACK,
        "",
        "To execute this test, run the following from the base repo dir:",
        f"    {command}",
    ]

    assert diagnose_log(stream(*lines)).findings[0].failures[0].environment == variables


@pytest.mark.parametrize("padding", ["", PASSES], ids=["small", "large"])
def test_an_operators_rule_makes_a_finding_of_any_line(padding):
    rule = Rule(
        pattern=r"^board \d+ is asleep", cause="sleeping-board", advice="Wake it."
    ).as_cause()
    log = f"{padding}2026-03-18T21:04:11.1Z board 3 is asleep\n{padding}"

    assert diagnose_text(log).findings == ()
    assert [finding.cause for finding in diagnose_text(log, rules=[rule]).findings] == [
        "sleeping-board"
    ]


def test_a_failure_in_the_middle_of_a_large_log_keeps_its_line_number():
    [finding] = diagnose_text(
        PASSES + "\n".join(TRACEBACK) + f"\nGot exit code 1\n{PASSES}{EXIT}"
    ).findings

    assert (finding.headline, finding.failures[0].line) == ("ValueError: no lanes", 60_003)


def test_a_log_of_errors_is_cut_short_and_says_so():
    diagnosis = diagnose_text("".join(f"a.c:{n}:1: error: no lanes\n" for n in range(1, 2500)))

    assert diagnosis.findings[0].failures[0].line == 1
    assert diagnosis.notes == ("The log: it has too many errors to list them all",)


SOURCES = [
    *Path(__file__).with_name("samples").glob("*.log"),
    Path(__file__).with_name("written.txt"),
]
LINES = [line for path in sorted(SOURCES) for line in path.read_text().replace("»", "").split("\n")]
PASSAGES = st.builds(
    lambda at, n: LINES[at : at + n], st.integers(0, len(LINES)), st.integers(1, 12)
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(PASSAGES, max_size=6))
def test_any_mixture_of_tools_gives_headlines_that_are_in_the_log(passages):
    lines = [line for passage in passages for line in passage]

    for finding in diagnose_text("\n".join(lines)).findings:
        for failure in finding.failures:
            assert 1 <= failure.line <= len(lines)
            around = " ".join(lines[max(failure.line - 8, 0) : failure.line + 8])
            assert "\x1b" in around or all(word in around for word in failure.headline.split())
