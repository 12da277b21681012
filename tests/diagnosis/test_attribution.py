from dataclasses import replace

import pytest

from bot.ci.fingerprint import fingerprint
from bot.diagnosis.assessment import assess
from bot.diagnosis.attribution import BaseResult, Ground, Outcome, Precedents, Witness
from bot.diagnosis.ci import CiFacts, JobFacts, State
from bot.diagnosis.finding import Blame
from bot.diagnosis.reports import merged
from bot.logs.failure import Failure, Reading

THERE = Witness("0" * 40, "https://github.com/acme/lab/runs/1")
LINE = Blame("ops.py", 2, "it changed")


def failure(headline, test=None):
    return Failure(headline, 1, (headline,), test, context=(headline,))


def seen(*failures):
    return {fingerprint(each): THERE for each in failures}


def failing_with(*failures):
    tests = frozenset(each.test for each in failures if each.test)
    return BaseResult(THERE, conclusive=bool(tests), failures=seen(*failures), tests=tests)


def job(*failures, name="test", base=(), **facts):
    precedents = facts.pop("precedents", Precedents(base))
    readings = (Reading(failures),)
    return JobFacts(
        name, name, State.FAILED, name, readings=readings, precedents=precedents, **facts
    )


def assessed(*jobs, blame=None):
    return assess(CiFacts(jobs), lambda finding: blame)


ROWS = failure("ValueError: no rows", "test_a")
EXIT = failure("Process completed with exit code 1.")
CRASH = failure("Segmentation fault (core dumped)")
LAST_WORDS = failure("Running the suite")
SCRIPT = failure("subprocess.CalledProcessError: Command 'x' returned 1", "test_a")
DRIVER = failure("Failed to initialize NVML: Driver/library version mismatch")
DISK = failure("OSError: [Errno 28] No space left on device", "test_a")
PASSES = BaseResult(THERE)
PASSED_BEFORE = BaseResult(THERE, current=False)
RUNNING = BaseResult(THERE, running=True, conclusive=False)


@pytest.mark.parametrize(
    ("failed", "precedents", "ground", "outcome", "outcome_if_tied_to_diff"),
    [
        (ROWS, Precedents((PASSES,)), Ground.BASE_PASSES, "new", "new"),
        (ROWS, Precedents((failing_with(ROWS),)), Ground.SAME_ON_BASE, "broken-on-trunk", "broken-on-trunk"),
        (ROWS, Precedents((PASSES, failing_with(ROWS))), Ground.SAME_ON_BASE, "broken-on-trunk", "broken-on-trunk"),
        (ROWS, Precedents((failing_with(failure("KeyError: 'x'", "test_a")),)), Ground.BASE_FAILS_OTHERWISE, "new", "new"),
        (ROWS, Precedents((failing_with(replace(ROWS, test="test_b")),)), Ground.BASE_FAILS_OTHERWISE, "new", "new"),
        (ROWS, Precedents((PASSED_BEFORE,)), Ground.BASE_OUTDATED, "unknown", "new"),
        (ROWS, Precedents((PASSES, RUNNING)), Ground.BASE_OUTDATED, "unknown", "new"),
        (ROWS, Precedents((RUNNING,)), Ground.BASE_RUNNING, "unknown", "unknown"),
        (ROWS, Precedents((failing_with(DRIVER),)), Ground.BASE_UNCLEAR, "unknown", "unknown"),
        (ROWS, Precedents(()), Ground.ABSENT_ON_BASE, "unknown", "unknown"),
        (ROWS, Precedents(None, seen(ROWS)), Ground.LOOKUP_FAILED, "unknown", "unknown"),
        (ROWS, Precedents((PASSES,), seen(ROWS)), Ground.PASSED_ON_RERUN, "flaky", "unknown"),
        (ROWS, Precedents((PASSES,), seen(ROWS), frozenset(seen(ROWS))), Ground.FLAKY_BUT_SUSPECT, "unknown", "unknown"),
        (EXIT, Precedents((failing_with(EXIT),)), Ground.TOO_VAGUE, "unknown", "unknown"),
        (EXIT, Precedents((PASSES,)), Ground.TOO_VAGUE, "unknown", "unknown"),
        (CRASH, Precedents((failing_with(CRASH),)), Ground.TOO_VAGUE, "unknown", "unknown"),
        (LAST_WORDS, Precedents((failing_with(LAST_WORDS),)), Ground.TOO_VAGUE, "unknown", "unknown"),
        (SCRIPT, Precedents((PASSES,)), Ground.BASE_PASSES, "new", "new"),
        (SCRIPT, Precedents((replace(PASSES, tests=frozenset({"test_a"})),)), Ground.TOO_VAGUE, "unknown", "unknown"),
        (DISK, Precedents((PASSES,)), Ground.MAY_BE_MACHINE, "unknown", "unknown"),
        (DISK, Precedents((PASSES,), outages={DISK.headline: THERE}), Ground.OUTAGE, "infrastructure", "infrastructure"),
        (DRIVER, Precedents(None), Ground.MACHINE, "infrastructure", "infrastructure"),
    ],
)  # fmt: skip
def test_whose_a_failure_is(failed, precedents, ground, outcome, outcome_if_tied_to_diff):
    facts = job(failed, precedents=precedents)
    [judged] = assessed(facts).findings
    assert (judged.verdict.ground, judged.outcome) == (ground, outcome)
    [tied] = assessed(facts, blame=LINE).findings
    assert tied.outcome == outcome_if_tied_to_diff
    assert tied.finding.blame == (LINE if tied.outcome is Outcome.NEW else None)


def test_one_error_in_twelve_jobs_is_one_finding_though_some_have_no_baseline():
    error = failure("SyntaxError: invalid syntax")
    jobs = [
        job(
            replace(error),
            failure(f"test_{n} failed!"),
            name=f"shard {n}",
            base=(PASSES,) * (n % 2),
        )
        for n in range(12)
    ]
    [judged] = assessed(*jobs).findings
    assert (judged.outcome, judged.finding.headline) == (Outcome.NEW, error.headline)
    assert len(judged.jobs) == 12


def test_a_new_failure_does_not_hide_behind_an_old_one_with_the_same_cause():
    added = replace(ROWS, test="test_added")
    findings = assessed(job(ROWS, added, DRIVER, base=(failing_with(ROWS),))).findings
    assert [(each.outcome, each.finding.tests) for each in findings] == [
        ("new", ("test_added",)),
        ("broken-on-trunk", ("test_a",)),
        ("infrastructure", ()),
    ]


@pytest.mark.parametrize(
    ("facts", "excused"),
    [
        (job(ROWS, base=(failing_with(ROWS),), timed_out=True), False),
        (job(ROWS, base=(failing_with(ROWS),), unread="Its log has expired."), False),
        (job(), False),
        (job(DRIVER, failure("error: the set-up script gave up"), EXIT), True),
        (job(unstable=True), True),
    ],
)
def test_a_job_is_excused_only_if_all_of_it_is(facts, excused):
    assert (assessed(facts).unexcused == []) == excused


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
        JobFacts(name, name, state, name, "CPU" if "cpu" in name else "ROCm")
        for name, state in others.items()
    ]
    [judged] = assessed(job(ROWS, name="test (cuda)", device="CUDA"), *twins).findings
    assert [twin.device for twin in judged.passing_twins] == passing


def test_a_report_adds_only_what_the_log_lacks():
    log = Reading(
        (replace(ROWS, test="tests/test_x.py::test_a[1.5]"),), ("t.py::Case::test_retried",)
    )
    names = [
        "tests.test_x.test_a[1.5]",
        "t.Case.test_retried",
        "tests.test_x.test_a[2]",
        "t.Other.test_a",
    ]
    report = Reading(tuple(replace(ROWS, test=name) for name in names))
    _, added = merged([log], [report])
    assert [each.test for each in added.failures] == names[2:]
