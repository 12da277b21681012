"""Narrowing and the search for a polluter, with a function in place of the tests."""

from dataclasses import replace
from math import ceil, log2
from random import Random

import pytest

from bot.confirm.probe.model import Lines, Observation, Request, Result, Run
from tests.confirm.simulation import CPU, ERROR, decide, play

REQUEST = Request("base", "head", ("test",), ERROR, commits=("head",), narrow="yes")
PASS, FAIL, BROKEN = ("passed",), ("failed", ERROR), ("uncollected", "NameError: helper")


def positions(ranges):
    return {each for start, stop in ranges for each in range(start, stop)}


def narrowed(count, outcome, request=REQUEST, seconds=1):
    """The hunks that are named, and the runs that it took. `outcome` is given those applied."""
    seen, places = [], tuple(Lines("a.py", line, line) for line in range(count))
    while isinstance(step := decide(request, seen), Run):
        applied = set(range(count)) if step.commit == "head" else set()
        applied = positions(step.variant.hunks) if step.purpose == "narrow" else applied
        result = Result("test", *outcome(applied))
        seen.append(Observation(step, seconds, (result,), device=CPU, hunks=places))
    return [each.start for each in step.lines], sum(each.run.purpose == "narrow" for each in seen)


@pytest.mark.parametrize("count", [1, 2, 7, 16, 300])
def test_one_guilty_hunk_takes_a_run_for_each_halving(count):
    for guilty in Random(count).sample(range(count), min(count, 7)):
        found, runs = narrowed(count, lambda applied, g=guilty: FAIL if g in applied else PASS)
        assert found == [guilty]
        assert runs <= ceil(log2(count)) + 3


@pytest.mark.parametrize(
    ("outcome", "guilty"),
    [
        pytest.param(lambda a: FAIL if {2, 13} <= a else PASS, [2, 13], id="only together"),
        pytest.param(
            lambda a: PASS if 9 not in a else FAIL if 1 in a else BROKEN, [1, 9], id="needs another"
        ),
        pytest.param(
            lambda a: BROKEN if (3 in a) != (12 in a) else FAIL if 5 in a else PASS,
            [5],
            id="an innocent rename does not build by halves",
        ),
        pytest.param(
            lambda a: FAIL if (0 in a) != (15 in a) or 10 in a else PASS,
            [10],
            id="half of an innocent rewrite fails alike",
        ),
        pytest.param(lambda a: FAIL if a & {4, 11} else PASS, [4], id="either of two"),
    ],
)
def test_the_smallest_set_that_is_to_blame(outcome, guilty):
    assert narrowed(16, outcome)[0] == guilty


@pytest.mark.parametrize(("seconds", "found"), [(5, [3]), (500, [])])
def test_it_follows_by_itself_only_if_runs_are_cheap(seconds, found):
    request = replace(REQUEST, narrow="if-cheap")
    assert narrowed(8, lambda a: FAIL if 3 in a else PASS, request, seconds)[0] == found


@pytest.mark.parametrize(
    ("scope", "polluters", "named"),
    [("file", {6}, "test_6"), ("suite", {40}, "test_40"), ("file", {1, 9}, None)],
)
def test_the_test_after_which_it_fails_is_named(scope, polluters, named):
    seen, request = [], replace(REQUEST, narrow="no")
    while isinstance(step := decide(request, seen), Run):
        earlier = {"file": 12, "suite": 50}.get(step.scope, 0)
        first = set(range(earlier)) if step.after is None else positions(step.after)
        fails = step.commit == "head" and step.scope == scope and polluters <= first
        results = tuple(Result(test, *(FAIL if fails else PASS)) for test in step.tests)
        names = tuple(f"test_{each}" for each in sorted(first))
        seen.append(Observation(step, 1, results, device=CPU, earlier=earlier, ran_first=names))
    assert (step.verdict, step.polluter) == ("regression", named)
    assert named or step.reasons[-1] == "It fails only after all of these: test_1, test_9."


@pytest.mark.parametrize("seed", range(12))
def test_innocent_hunks_that_need_each_other_are_never_named(seed):
    random = Random(seed)
    guilty, *others = random.sample(range(48), 13)
    pairs = list(zip(others[::2], others[1::2], strict=True))

    def outcome(applied):
        is_broken = any(user in applied and helper not in applied for user, helper in pairs[1:])
        is_broken |= (pairs[0][0] in applied) != (pairs[0][1] in applied)
        return BROKEN if is_broken else FAIL if guilty in applied else PASS

    found, runs = narrowed(48, outcome)
    assert (found, runs <= 40) == ([guilty], True)


def test_hunks_that_only_give_the_failure_its_values_are_not_named():
    def outcome(applied):
        """A rate, the test's expectation of it, and a stray `+ 1`."""
        got, wanted = (30 if 0 in applied else 20) + (1 in applied), 30 if 2 in applied else 20
        return PASS if got == wanted else ("failed", f"AssertionError: {got} != {wanted}")

    assert narrowed(3, outcome, replace(REQUEST, headline=None))[0] == [1]


def test_bisection_passes_over_a_failure_that_was_mended():
    commits = tuple(f"c{number}" for number in range(1, 7))
    values = dict(zip(("base", *commits), (2, 3, 3, 3, 2, 6, 6), strict=True))

    def behave(run, test):
        value = values[run.commit]
        return Result(test, *(PASS if value == 2 else ("failed", f"AssertionError: {value} != 2")))

    request = Request("base", "c6", ("test",), bisect=True, commits=commits)
    assert play(request, behave)[0].culprit == "c5"


def decided(request, fails):
    def behave(run, test):
        return Result(test, *(FAIL if fails(run, test) else PASS))

    return play(request, behave)[0]


def test_a_moved_package_does_not_hide_what_the_change_breaks():
    request = Request("base", "head", ("a", "b"), commits=("head",), base_python="old")
    found = decided(
        request,
        lambda run, test: not run.variant.base_python or (run.commit, test) == ("head", "b"),
    )
    assert (found.verdict, found.tests) == ("regression", ("b",))


def test_a_fault_in_heads_own_test_files_is_not_put_down_to_the_base():
    request = replace(REQUEST, narrow="no", keep_tests=True)
    found = decided(request, lambda run, _: run.commit == "head" or run.variant.keep_tests)
    assert found.verdict == "regression"
