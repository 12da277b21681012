from dataclasses import replace
from itertools import cycle

import pytest

from bot.confirm.probe.model import Observation, Package, Request, Result, Run
from bot.confirm.reruns import TrunkRecord, decide
from tests.confirm.simulation import ERROR, chance_of_blame_by_reruns

REQUEST = Request("base", "head", ("test",), ERROR, commits=("head",), passed_in_ci=("base",))
NIGHTLY = (Package("torch", "2.14.0.dev1", "2.14.0.dev2"),)
CLEAN = TrunkRecord(passes=12)
UNLISTED = replace(CLEAN, obstacle="It is not listed.")
LETTERS = {
    ".": ("passed", ""),
    "F": ("failed", ERROR),
    "X": ("failed", "OSError: no space left"),
    "?": ("unfinished", "the job was cancelled"),
}


def play(record, base, head, request=REQUEST, packages=None):
    """The conclusion, and the first letters of the commits that were re-run."""
    turns, seen = {"base": cycle(base), "head": cycle(head)}, []
    while isinstance(step := decide(request, record, seen), Run):
        result = Result("test", *LETTERS[next(turns[step.commit])])
        installed = (packages or {}).get(step.commit, {})
        seen.append(Observation(step, results=(result,), packages=installed))
    return step, "".join(each.run.commit[0] for each in seen)


@pytest.mark.parametrize(
    ("record", "base", "head", "verdict", "reruns"),
    [
        (CLEAN, ".", "F", "regression", "hbhb"),
        (TrunkRecord(passes=4), ".", "F", "regression", "hbhh"),
        (TrunkRecord(), ".", "F", "regression", "hbhbhbhb"),
        (replace(CLEAN, is_erratic=True), ".", "F", "regression", "hbhbhbhb"),
        (CLEAN, "?..", "F", "regression", "hbhbb"),
        (replace(UNLISTED, is_fresh=True), "", "F", "regression", "hhh"),
        (UNLISTED, "", "F", "inconclusive", "hh"),
        (TrunkRecord(lacks_test=True), "", "F", "new-test-fails", "hhhh"),
        (CLEAN, "F", "F", "environment", "hbhbb"),
        (TrunkRecord(failures=3, obstacle="Not listed."), "", "F", "pre-existing", "hh"),
        (TrunkRecord(failures=1, obstacle="Not listed."), "", "F", "inconclusive", "hh"),
        (TrunkRecord(failures=1), ".", "F", "inconclusive", "hhb"),
        (CLEAN, ".F", "F", "inconclusive", "hbhb"),
        (CLEAN, "X", "F", "inconclusive", "hbhb"),
        (CLEAN, ".", "X", "inconclusive", "hh"),
        (CLEAN, ".", ".", "not-reproduced", "hh"),
        (CLEAN, ".", "F.", "inconclusive", "hbh"),
        (CLEAN, "F", "F.", "flaky", "hbh"),
        (replace(CLEAN, is_erratic=True), ".", ".F", "flaky", "hh"),
    ],
)
def test_verdicts(record, base, head, verdict, reruns):
    conclusion, done = play(record, base, head)
    assert (conclusion.verdict, done) == (verdict, reruns)
    assert conclusion.culprit == ("head" if verdict in ("regression", "new-test-fails") else None)


@pytest.mark.parametrize(
    ("base", "edits_pins", "verdict", "reruns"),
    [("F", False, "environment", 4), (".", False, "regression", 8), (".", True, "regression", 4)],
)
def test_passes_from_before_a_package_moved_do_not_count(base, edits_pins, verdict, reruns):
    request = replace(REQUEST, packages=NIGHTLY, edited_packages=("torch",) * edits_pins)
    conclusion, done = play(CLEAN, base, "F", request)
    assert (conclusion.verdict, len(done)) == (verdict, reruns)
    assert conclusion.packages == (NIGHTLY if verdict == "environment" else ())


def test_a_base_that_passes_with_cached_packages_proves_nothing():
    packages = {"base": {"torch": "1"}, "head": {"torch": "2"}}
    conclusion, _ = play(CLEAN, ".", "F", packages=packages)
    assert conclusion.verdict == "inconclusive"
    assert "torch 1 → 2" in conclusion.reasons[-1]


@pytest.mark.parametrize("commits", [0, 4, 7, 12])
@pytest.mark.parametrize("rate", [0.1, 0.2, 0.35, 0.5, 0.7])
def test_an_innocent_change_is_blamed_under_once_in_a_hundred(rate, commits):
    assert 0 < chance_of_blame_by_reruns(rate, rate, commits) <= 0.01
    assert chance_of_blame_by_reruns(rate, 0, commits, NIGHTLY) <= 0.01
