import json
from dataclasses import asdict, replace

import pytest

from bot.confirm.judge import judge
from bot.confirm.probe.model import MAX_REPORT_BYTES, Observation, Request, Result, Run
from bot.confirm.report import BadReport, read_observation, read_session
from tests.confirm.simulation import play


@pytest.mark.parametrize(
    ("in_ci", "status", "here", "verdict"),
    [
        ("E   AssertionError: Redefinition of test test_a_cuda", "uncollected", "AssertionError: Redefinition of test test_b_cuda", "regression"),
        ("test_nn failed! Received signal: SIGSEGV", "crashed", "Fatal Python error: Segmentation fault", "regression"),
        ("worker 'gw1' crashed while running 'test'", "crashed", "Fatal Python error: Aborted", "regression"),
        ("Command took >30min, returning 124", "hung", "Timed out after 600 s", "regression"),
        ("Fatal Python error: Aborted", "crashed", "Fatal Python error: Segmentation fault", "inconclusive"),
        ("KeyError: 'timeout'", "hung", "Timed out after 600 s", "inconclusive"),
        ("KeyError: 'timeout'", "failed", "ValueError: timeout must be positive", "inconclusive"),
        ("ValueError: bad shape", "failed", "ValueError: bad stride", "inconclusive"),
    ],
)  # fmt: skip
def test_only_the_same_failure_counts(in_ci, status, here, verdict):
    def behave(run, test):
        return Result(test, status, here) if run.commit == "head" else Result(test, "passed")

    assert (
        play(Request("base", "head", ("test",), in_ci), behave, decide=judge)[0].verdict == verdict
    )


@pytest.mark.parametrize(
    ("at_base", "at_head", "verdict"),
    [
        ("assert 0.7951 >= 0.8", "assert 0.7948 >= 0.8", "pre-existing"),
        ("assert 0.795 >= 0.8", "assert 0.02 >= 0.8", "inconclusive"),
    ],
)
def test_a_test_that_fails_at_both_commits_clears_only_with_like_values(at_base, at_head, verdict):
    def behave(run, test):
        return Result(test, "failed", at_head if run.commit == "head" else at_base)

    assert play(Request("base", "head", ("test",)), behave, decide=judge)[0].verdict == verdict


def test_a_commit_is_asked_for_a_test_by_the_name_that_it_had_then():
    def behave(run, test):
        name = "old.py::test_a[1]" if run.commit in ("base", "a", "b") else "new.py::test_a[1]"
        if test != name:
            return Result(test, "absent")
        is_good = run.commit in ("base", "a")
        return Result(test, "passed") if is_good else Result(test, "failed", "KeyError: 'x'")

    request = Request(
        "base",
        "head",
        ("new.py::test_a[1]",),
        bisect=True,
        commits=("a", "b", "c", "head"),
        renames=[("c", "new.py", "old.py")],
    )
    conclusion = play(request, behave, decide=judge)[0]
    assert (conclusion.verdict, conclusion.culprit) == ("regression", "b")


@pytest.mark.parametrize(
    ("test", "failed_before", "verdict"),
    [
        ("new.py::test_a[two]", "new.py::test_a", "inconclusive"),
        ("new.py::test_a", "old.py", "inconclusive"),
        ("new.py::test_a[two]", None, "new-test-fails"),
    ],
)
def test_a_new_test_is_not_blamed_if_it_may_be_an_old_failure(test, failed_before, verdict):
    def behave(run, name):
        if run.commit == "head" or name == failed_before:
            return Result(name, "failed", "assert 6 == 4")
        return Result(name, "absent" if name == test else "passed")

    request = Request("base", "head", (test,), edited_tests=("old.py",))
    assert play(request, behave, decide=judge)[0].verdict == verdict


GOOD = Observation(Run("compare", "head", ("a",)), 1.5, (Result("a", "passed"),))


def encoded(**changes):
    return json.dumps(asdict(replace(GOOD, **changes))).encode()


def test_a_good_report_is_read():
    assert read_observation(encoded()) == GOOD
    assert read_session(b"\n".join([encoded(), encoded(), encoded()[:9]])) == [GOOD, GOOD]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda: b"",
        lambda: b"[" * 100_000,
        lambda: b"\xff",
        lambda: encoded() + b" " * MAX_REPORT_BYTES,
        lambda: encoded(seconds=-1),
        lambda: encoded(seconds=float("nan")),
        lambda: encoded(problem="x" * 5000),
        lambda: encoded(results=(Result("a", "fine"),)),
        lambda: encoded(results=GOOD.results * 51),
    ],
)
def test_a_bad_report_is_refused(spoil):
    with pytest.raises(BadReport):
        read_observation(spoil())
