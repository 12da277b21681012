"""From each failure's verdict to a commit's findings."""

from dataclasses import replace

import pytest

from bot.ci.results import CheckResult, State
from bot.diagnosis.finding import Blame
from bot.diagnosis.reports import merged
from bot.logs.failure import Failure, Reading
from tests.actions import EXIT
from tests.ci.jobs import DRIVER, PASS, assessed, baseline, failed_job, pytest_log, shard

ERROR = "ValueError: no rows"
ROWS = pytest_log(test_a=ERROR)


def test_one_error_in_twelve_jobs_is_one_finding_though_some_have_no_baseline():
    log = f"SyntaxError: invalid syntax\n{EXIT}"
    jobs = (failed_job(shard(log, url=f"{n}"), *[baseline(PASS)] * (n % 2)) for n in range(12))
    [judged] = assessed(*jobs).findings
    assert (judged.outcome, len(judged.jobs)) == ("new", 12)


def test_a_new_failure_does_not_hide_behind_an_old_one_and_only_it_is_tied_to_the_diff():
    line = Blame("ops.py", 2, "it changed")
    job = failed_job(pytest_log(test_a=ERROR, test_added=ERROR), baseline(ROWS))
    findings = assessed(job, blame=line).findings
    assert [(each.outcome, each.finding.tests, each.finding.blame) for each in findings] == [
        ("new", ("test_all.py::test_added",), line),
        ("broken-on-trunk", ("test_all.py::test_a",), None),
    ]


@pytest.mark.parametrize(
    ("head", "excused", "untested"),
    [
        (shard(ROWS), True, False),
        (shard(ROWS, conclusion="timed_out"), False, True),
        (replace(shard(ROWS), unread="Its log has expired."), False, False),
        (shard(EXIT), False, True),
        (shard(DRIVER.replace(EXIT, f"error: the set-up gave up\n{EXIT}")), True, True),
        (replace(shard(DRIVER), unstable=True), True, False),
    ],
)
def test_a_job_is_excused_only_if_all_of_it_is(head, excused, untested):
    assessment = assessed(failed_job(head, baseline(ROWS)))
    assert (not assessment.unexcused, bool(assessment.untested)) == (excused, untested)


@pytest.mark.parametrize(
    ("others", "passing"),
    [
        ({"test (cpu)": State.PASSED, "test (rocm)": State.PASSED}, ["CPU", "ROCm"]),
        ({"test (cpu) 1/2": State.PASSED, "test (cpu) 2/2": State.RUNNING}, []),
        ({"test (cpu)": State.PASSED, "test (rocm)": State.FAILED}, []),
        ({"lint (cpu)": State.PASSED}, []),
    ],
)
def test_failures_on_one_kind_of_device(others, passing):
    twins = [
        CheckResult(name, name, state, name, "CPU" if "cpu" in name else "ROCm")
        for name, state in others.items()
    ]
    [judged] = assessed(failed_job(shard(ROWS, "test (cuda)")), others=twins).findings
    assert [twin.device for twin in judged.passing_twins] == passing


def test_a_report_adds_only_what_the_log_lacks():
    def failure(test):
        return Failure(ERROR, 1, (ERROR,), test)

    log = Reading((failure("tests/test_x.py::test_a[1.5]"),), ("t.py::Case::test_retried",))
    names = [
        "tests.test_x.test_a[1.5]",
        "t.Case.test_retried",
        "tests.test_x.test_a[2]",
        "t.Other.test_a",
    ]
    _, added = merged([log], [Reading(tuple(map(failure, names)))])
    assert [each.test for each in added.failures] == names[2:]
