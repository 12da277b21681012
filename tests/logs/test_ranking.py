import re
from pathlib import Path

import pytest

from bot.diagnosis.diagnose import diagnose_text

_, *PARTS = re.split(
    r"^@@ (?!-)(.+)\n", Path(__file__).with_name("written.txt").read_text(), flags=re.M
)
WRITTEN = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


@pytest.mark.parametrize("title", WRITTEN)
def test_the_headline_is_the_marked_line(title):
    text = WRITTEN[title].rstrip()
    marked = text[: text.index("»")].count("\n") + 1
    log = f"{text.replace('»', '')}\n##[error]Process completed with exit code 1.\n"

    findings = diagnose_text(log).findings

    assert findings[0].failures[0].line == marked, findings[0].headline
    assert {test for finding in findings for test in finding.tests} == set(
        filter(None, title.partition("; tests: ")[2].split(", "))
    )


@pytest.mark.parametrize(
    ("log", "headline"),
    [
        (
            "RuntimeError: Error(s) in loading weights:\n\tsize mismatch for head.weight",
            "RuntimeError: Error(s) in loading weights: size mismatch for head.weight",
        ),
        (
            "ValidationError: 1 validation error for Limits\n  Value error, 0 is too few",
            "ValidationError: 1 validation error for Limits Value error, 0 is too few",
        ),
        (
            "error: Failed to fetch: `lab`\n  Caused by: 3 retries\n  Caused by: status 503",
            "error: Failed to fetch: `lab` Caused by: status 503",
        ),
        (
            "DistBackendError: NCCL error in: a.cpp:7, internal error\nLast error:\nNo socket interface",
            "DistBackendError: NCCL error in: a.cpp:7, internal error No socket interface",
        ),
        (
            "error: No solution found when resolving dependencies\n  cause: Because a needs b<2",
            "error: No solution found when resolving dependencies cause: Because a needs b<2",
        ),
        (
            "3: [ RUN      ] A.B\n3: a.cc:1: Failure\n3: Expected equality of these values:\n"
            "3:   n\n3:     Which is: 4\n3:   5\n3: [  FAILED  ] A.B (0 ms)",
            "Expected equality of these values: n Which is: 4 5",
        ),
        (
            "CMake Error at a.cmake:4 (message):\n  This needs a newer\n  toolkit.\n\n  Get one.",
            "CMake Error at a.cmake:4 (message): This needs a newer toolkit.",
        ),
    ],
)
def test_a_message_that_is_spread_over_lines_is_joined(log, headline):
    if "Error:" in log:
        log = f'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n{log}'
    [finding] = diagnose_text(log).findings
    assert (finding.headline, finding.other_headlines) == (headline, ())


def test_tasks_that_slurm_stops_after_a_failure_did_not_run_out_of_memory():
    log = "AssertionError: too slow\nsrun: error: n1: tasks 2-7: Killed"
    assert diagnose_text(log).findings[0].cause == "assertion"


def test_a_dead_xdist_worker_that_dumped_its_stack_is_one_failure():
    log = """\
Memory access fault by GPU node-4 on address 0x7f00.
Fatal Python error: Aborted

Current thread 0x00007f (most recent call first):
  File "test_a.py", line 30 in test_gemm
=== FAILURES ===
___ test_a.py ___
worker 'gw0' crashed while running 'test_a.py::test_gemm'
"""
    [finding] = diagnose_text(log).findings
    assert (finding.cause, finding.tests) == ("device-memory-fault", ("test_a.py::test_gemm",))


def test_a_tolerated_error_lends_no_cause_to_the_next():
    log = "+ nvidia-smi\nnvidia-smi: command not found\n+ true\ncp: cannot stat 'a.so'\n"
    [finding] = diagnose_text(f"{log}##[error]Process completed with exit code 1.").findings
    assert (finding.headline, finding.cause) == ("cp: cannot stat 'a.so'", None)
