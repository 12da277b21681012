import json
from collections import Counter
from dataclasses import asdict, replace
from itertools import cycle
from random import Random

import pytest

from bot.confirm.probe.model import BLAMING, SUITE, Device, Observation, Request, Result, Run, Tally
from tests.confirm.simulation import ERROR, by_chance, chance_of, decide, play

A10G = Device("cuda", "NVIDIA A10G", "sm_86", 1)
REQUEST = Request("base", "head", ("test",), ERROR, commits=("head",))
LETTERS = {
    ".": ("passed", ""),
    "F": ("failed", ERROR),
    "X": ("failed", "OSError: no space left"),
    "I": ("uncollected", "ModuleNotFoundError: No module named 'torch'"),
    "H": ("hung", "Timed out after 5 s"),
    "s": ("skipped", "too slow"),
    "g": ("skipped", "requires CUDA"),
    "-": ("absent", ""),
    "?": ("unfinished", "the set-up failed"),
}


def result(letter, test="test", **more):
    return Result(test, *LETTERS[letter], **more)


def script(**letters):
    """Each commit repeats its own letters."""
    turns = {commit: cycle(text) for commit, text in letters.items()}
    return lambda run, test: result(next(turns[run.commit]), test)


@pytest.mark.parametrize(
    ("base", "head", "verdict", "runs"),
    [
        (".", "F", "regression", 8),
        (".", "F.", "regression", 22),
        ("F....", "F", "regression", 18),
        ("s", "F", "regression", 6),
        ("-", "F", "new-test-fails", 6),
        ("F", ".", "fixed", 9),
        ("F", "F", "pre-existing", 11),
        ("FFFF.", "F", "inconclusive", 40),
        ("-", "F" + "." * 19, "inconclusive", 22),
        ("F" + "." * 19, ".", "flaky", 41),
        ("F..", ".F.", "flaky", 8),
        (".", ".", "not-reproduced", 26),
        ("-", ".", "not-reproduced", 24),
        (".", "g", "needs-device", 1),
        (".", "s", "inconclusive", 1),
        (".", "-", "inconclusive", 1),
        (".", "X", "inconclusive", 6),
        ("X", "F", "inconclusive", 5),
        ("?", "F", "inconclusive", 5),
        (".", "?", "inconclusive", 6),
        ("F", "...X", "inconclusive", 40),
        (".", "F" + "." * 19, "inconclusive", 40),
    ],
)
def test_verdicts(base, head, verdict, runs):
    conclusion, observations = play(REQUEST, script(base=base, head=head))
    assert conclusion.verdict == verdict
    assert sum(seen.run.purpose == "compare" for seen in observations) == runs
    assert conclusion.culprit == ("head" if verdict in BLAMING else None)


def test_commits_alternate_and_the_command_is_run_last():
    conclusion, observations = play(REQUEST, script(base=".", head="F"))
    assert [(seen.run.purpose, seen.run.commit) for seen in observations] == [
        ("device", "head"),
        *[("compare", "head"), ("compare", "base")] * 2,
        *[("compare", "base"), ("compare", "head")] * 2,
        ("reproduce", "head"),
    ]
    assert (conclusion.base, conclusion.head) == (Tally(passed=4), Tally(failed=4))
    assert conclusion.reproduction == "run it"


@pytest.mark.parametrize("rhythm", ["F.", ".F", "F..", "FF.", "FF..", ".FF.", "F..F", "F..."])
def test_a_test_that_fails_in_a_rhythm_whatever_the_commit_is_flaky(rhythm):
    beats = cycle(rhythm)
    conclusion, _ = play(REQUEST, lambda run, test: result(next(beats)))
    assert conclusion.verdict == "flaky"


def test_a_command_that_does_not_reproduce_is_not_offered():
    conclusion, _ = play(REQUEST, script(base=".", head="FFFF."))
    assert (conclusion.verdict, conclusion.reproduction) == ("regression", None)


@pytest.mark.parametrize("letter", "IH")
def test_a_machine_that_fails_at_both_commits_clears_nobody(letter):
    conclusion, _ = play(replace(REQUEST, headline=None), script(base=letter, head=letter))
    assert conclusion.verdict == "inconclusive"


def test_a_test_that_fails_only_after_its_neighbours_is_caught():
    def behave(run, test):
        return result("F" if (run.commit, run.scope) == ("head", "file") else ".")

    conclusion, _ = play(REQUEST, behave)
    assert (conclusion.verdict, conclusion.head) == ("regression", Tally(failed=4))
    assert "whole file" in conclusion.reasons[1]


@pytest.mark.parametrize(
    ("job", "head", "verdict"),
    [
        ({"architecture": "sm_86", "gpu_count": 1}, ".", "not-reproduced"),
        ({"architecture": "sm_90"}, ".", "needs-device"),
        ({"gpu_count": 4}, ".", "needs-device"),
        ({"architecture": "sm_90"}, "F", "regression"),
        ({"device": "rocm"}, "F", "needs-device"),
    ],
)
def test_only_the_jobs_own_hardware_can_clear_a_commit(job, head, verdict):
    conclusion, _ = play(replace(REQUEST, **job), script(base=".", head=head), A10G)
    assert conclusion.verdict == verdict


@pytest.mark.parametrize("base", ["F", "F" + "." * 19])
def test_a_failing_base_does_not_let_head_off_the_other_checks(base):
    elsewhere = replace(REQUEST, architecture="sm_90")
    assert play(elsewhere, script(base=base, head="."), A10G)[0].verdict == "needs-device"

    alone = script(base=base, head=".")

    def behave(run, test):
        return result(".F"[run.commit == "head"]) if run.scope == "file" else alone(run, test)

    assert play(REQUEST, behave)[0].verdict == "regression"


@pytest.mark.parametrize(
    ("old", "verdict", "runs"), [("F", "regression", 8), (".", "new-test-fails", 7)]
)
def test_a_new_test_that_fails_does_not_hide_a_regression(old, verdict, runs):
    def behave(run, test):
        return result({"new": "-F", "old": "." + old}[test][run.commit == "head"], test)

    conclusion, seen = play(replace(REQUEST, tests=("new", "old")), behave)
    assert (conclusion.verdict, sum(s.run.purpose == "compare" for s in seen)) == (verdict, runs)


@pytest.mark.parametrize(("on_cpu", "only"), [(".", True), ("F", False), ("s", None), ("X", None)])
def test_the_cpu_runs_the_tests_twin(on_cpu, only):
    def behave(run, test):
        if run.purpose == "cpu":
            assert test == "cuda/test_cuda.py::TestNNCPU::test_add_cpu_float16"
            return result(on_cpu, test)
        return result("F" if run.commit == "head" else ".", test)

    request = replace(REQUEST, tests=("cuda/test_cuda.py::TestNNCUDA::test_add_cuda_float16",))
    assert play(request, behave, A10G)[0].only_on_device is only


@pytest.mark.parametrize(
    ("cap", "words"), [({"max_runs": 9}, "9 runs"), ({"max_seconds": 600}, "10 minutes")]
)
def test_a_cap_ends_in_inconclusive(cap, words):
    conclusion, observations = play(replace(REQUEST, **cap), script(base=".", head="."), seconds=60)
    assert (conclusion.verdict, len(observations)) == ("inconclusive", 10)
    assert words in conclusion.reasons[0]


@pytest.mark.parametrize("tests", [(), ("file.py",)])
def test_an_old_failure_does_not_hide_a_new_one(tests):
    def behave(run, test):
        if test in (SUITE, "file.py"):
            return result("F", test, ids=("old", "new"), matched=9)
        return result("." if (test, run.commit) == ("new", "base") else "F", test)

    conclusion, _ = play(replace(REQUEST, tests=tests), behave)
    assert (conclusion.verdict, conclusion.tests) == ("regression", ("new",))


def test_a_file_that_fails_to_import_is_only_imported_from_then_on():
    def behave(run, test):
        broken = Result(test, "uncollected", ERROR, is_file=True)
        return broken if run.commit == "head" else result(".")

    _, observations = play(REQUEST, behave)
    assert {seen.run.scope for seen in observations[2:]} == {"import"}


COMMITS = tuple(str(number) for number in range(1, 33))
HISTORY = replace(REQUEST, base="0", head="32", bisect=True, commits=COMMITS)


def rates(culprit, broken=()):
    return {str(n): None if n in broken else float(n >= culprit) for n in range(33)}


@pytest.mark.parametrize("culprit", [1, 2, 15, 18, 21, 32])
def test_bisection_steps_round_a_broken_commit_and_checks_the_parent(culprit):
    conclusion, observations = play(HISTORY, by_chance(Random(0), rates(culprit, broken=[16])))
    visits = Counter(seen.run.commit for seen in observations)
    assert conclusion.culprit == str(culprit)
    assert min(visits[str(culprit)], visits[str(culprit - 1)]) >= 2


def test_bisection_names_no_culprit_whose_parent_cannot_be_tested():
    conclusion, _ = play(HISTORY, by_chance(Random(0), rates(17, broken=[15, 16])))
    assert (conclusion.culprit, conclusion.suspects) == (None, ("15", "16", "17"))


def test_what_ci_knows_saves_builds_but_is_not_taken_on_trust():
    def builds(**known):
        conclusion, seen = play(replace(HISTORY, **known), by_chance(Random(0), rates(21)))
        assert conclusion.culprit == "21"
        return len({each.run.commit for each in seen})

    assert builds(passed_in_ci=COMMITS[:20], failed_in_ci=COMMITS[20:]) == 4 < builds()
    builds(failed_in_ci=("5", "6"))


def test_an_unfinished_bisection_lists_its_suspects():
    conclusion, _ = play(replace(HISTORY, max_runs=12), by_chance(Random(0), rates(21)))
    assert (conclusion.verdict, conclusion.culprit) == ("regression", None)
    assert "21" in conclusion.suspects


def test_error_rates():
    assert max(chance_of(BLAMING, base=n / 20, head=n / 20) for n in range(1, 20)) < 0.01
    assert chance_of(BLAMING, base=0, head=0.5) > 0.9
    assert chance_of(("flaky", "pre-existing"), base=0.5, head=1) < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_any_results_lead_to_a_conclusion_that_survives_json(seed):
    random = Random(seed)
    for _ in range(10):
        letters = {c: random.choices("...FFF" + "".join(LETTERS), k=3) for c in ("0", *COMMITS)}
        request = replace(HISTORY, headline=random.choice([ERROR, None]), max_runs=60)
        conclusion, seen = play(request, script(**letters), A10G)
        stored = json.loads(json.dumps([request, seen], default=asdict))
        assert (
            decide(Request.from_json(stored[0]), [*map(Observation.from_json, stored[1])])
            == conclusion
        )


def test_a_sick_device_runs_nothing():
    sick = Observation(Run("device", "head"), problem="CUDA error: ECC", device=A10G)
    assert decide(REQUEST, [sick]).verdict == "inconclusive"
