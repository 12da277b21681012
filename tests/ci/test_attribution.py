"""Whose one failure is, given what other runs show."""

import random
from dataclasses import replace

import pytest

from bot.ci.attribution import FailureHistory, attribute
from bot.ci.comparison import Baseline
from bot.ci.renames import Renames
from bot.ci.results import JobResult, State
from bot.ci.verdicts import Witness
from tests.actions import EXIT, Ended, printed
from tests.ci.jobs import DRIVER, PASS, baseline, pytest_log, result, settled, shard

THERE = Witness("0" * 40, "runs/0/job/0")
ROWS = pytest_log(test_a="ValueError: no rows")
OTHER = pytest_log(test_b="KeyError: 'x'")
STOPPED = OTHER.replace("=== 1", "!!! stopping after 1 failures !!!\n=== 1")
SCRIPT = pytest_log(test_a="subprocess.CalledProcessError: Command 'x' returned 1")
CRASH = f"Segmentation fault (core dumped)\n{EXIT}"
DISK = pytest_log(test_a="OSError: [Errno 28] No space left on device")
MOCKED = pytest_log(test_a="requests.exceptions.HTTPError: 503 Server Error: Service Unavailable for url: https://example.com/v1")  # fmt: skip
RETRIED = "test_all.py::test_a RERUN [ 50%]\ntest_all.py::test_a PASSED [ 50%]\n"
PASSES = baseline(PASS)
RUNNING = Baseline(result(replace(shard(PASS), state=State.RUNNING), sha="base"))


def listing(progress):
    return f"=== test session starts ===\n{progress}   [100%]\n{PASS}"


def mypy_log(name):
    error = f'a.py:2: error: Argument 1 to "{name}" has incompatible type "str"  [arg-type]'
    return shard(
        [printed(f"{error}\nFound 1 error in 1 file (checked 1 source file)\n{EXIT}", "mypy a.py")]
    )


def older(log, *changed):
    return baseline(log, sha="older", current=False, changed_since=frozenset(changed))


def grounds(head, baselines, history=None, blamed=None):
    head = settled(head if isinstance(head, JobResult) else result(head))
    verdicts = attribute(head, baselines, history or FailureHistory(), lambda failure: blamed)
    return [each.ground.name for each in verdicts.values()]


CASES = {
    "the base passes": (ROWS, [PASSES], "BASE_PASSES"),
    "the base has it": (ROWS, [baseline(ROWS)], "SAME_ON_BASE"),
    "one of the base's two runs has it": (ROWS, [PASSES, baseline(ROWS)], "SAME_ON_BASE"),
    "another shard of the base has it": (ROWS, [baseline(OTHER, ROWS)], "SAME_ON_BASE"),
    "the base has since been fixed": (ROWS, [PASSES, older(ROWS)], "BASE_PASSES"),
    "the base fails another test": (ROWS, [baseline(OTHER)], "PASSES_IN_FAILED_JOB"),
    "the base stopped at another test": (ROWS, [baseline(STOPPED)], "BASE_STOPPED"),
    "the base lost its driver": (ROWS, [baseline(DRIVER)], "BASE_STOPPED"),
    "the test fails otherwise there": (ROWS, [baseline(pytest_log(test_a="KeyError: 'x'"))], "DIFFERS_ON_BASE"),
    "a count that varies": (pytest_log(test_a="assert 2048 == 0"), [baseline(pytest_log(test_a="assert 1536 == 0"))], "DIFFERS_ON_BASE"),
    "an id that shifts": (ROWS, [baseline(ROWS.replace("test_a ", "test_z "))], "OTHER_TEST_ON_BASE"),
    "a renamed file": (ROWS, [baseline(ROWS.replace("test_all", "test_old"), renames=Renames({"test_all.py": "test_old.py"}))], "SAME_ON_BASE"),
    "the base skipped the step": (ROWS, [baseline([Ended("Test", "skipped")])], "NOT_RUN_ON_BASE"),
    "the base left the step early": (ROWS, [baseline([printed("Only docs\n", "if docs; then exit 0; fi\npytest")])], "NOT_RUN_ON_BASE"),
    "the base skipped the file's tests": (ROWS, [baseline(listing("test_all.py ss"))], "NOT_RUN_ON_BASE"),
    "the base skipped a test that ran here": (ROWS, [baseline(PASS.replace("3 passed", "2 passed, 1 skipped"))], "MORE_SKIPPED_ON_BASE"),
    "the base passed it only on a retry": (ROWS, [baseline(RETRIED + PASS)], "RETRIED_ON_BASE"),
    "so did a base that failed": (ROWS, [baseline(RETRIED + pytest_log(test_b="KeyError: 'x'"))], "RETRIED_ON_BASE"),
    "the base retried another test": (ROWS, [baseline(RETRIED.replace("::test_", "::test_other_") + PASS)], "BASE_PASSES"),
    "the base deselected one": (ROWS, [baseline(PASS.replace("3 passed", "2 passed, 1 deselected"))], "MORE_SKIPPED_ON_BASE"),
    "both skipped one": (ROWS.replace("2 passed", "1 passed, 1 skipped"), [baseline(PASS.replace("3 passed", "2 passed, 1 skipped"))], "BASE_PASSES"),
    "the base chose another file": (ROWS, [baseline([printed(PASS, "python -m pytest -q test_io.py")])], "NOT_RUN_ON_BASE"),
    "the base chose its file": (ROWS, [baseline([printed(PASS, "pytest -q test_io.py test_all.py")])], "BASE_PASSES"),
    "the base chose a folder too": (ROWS, [baseline([printed(PASS, "pytest -q tests test_io.py")])], "BASE_PASSES"),
    "a lint error that a rename rewords": (mypy_log("read"), [baseline(mypy_log("load"))], "DIFFERS_ON_BASE"),
    "a numbered job had the file, and the failure": (ROWS, [baseline(listing("test_io.py ."), twins=(result(ROWS),))], "SAME_ON_BASE"),
    "a numbered job had the failure": (ROWS, [baseline(PASS, twins=(result(ROWS),))], "IN_A_TWIN"),
    "so did it, but this one ran the file too": (ROWS, [baseline(listing("test_all.py ."), twins=(result(ROWS),))], "BASE_PASSES"),
    "an older pass": (ROWS, [older(PASS)], "BASE_OUTDATED"),
    "an older failure": (ROWS, [older(ROWS, "other.py")], "SAME_ON_BASE"),
    "an older failure, in a file that has changed": (ROWS, [older(ROWS, "test_all.py")], "SAME_BEFORE_A_FIX"),
    "the base is running": (ROWS, [RUNNING, older(PASS)], "BASE_RUNNING"),
    "only the change ahead in the queue has it": (ROWS, [baseline(ROWS, sha="ahead", landed=False), PASSES], "AHEAD_IN_QUEUE"),
    "no run": (ROWS, [], "ABSENT_ON_BASE"),
    "no answer": (ROWS, None, "LOOKUP_FAILED"),
    "only an exit code, here and there": (EXIT, [baseline(EXIT)], "TOO_VAGUE"),
    "only an exit code": (EXIT, [PASSES], "TOO_VAGUE"),
    "a crash in no test": (CRASH, [baseline(CRASH)], "TOO_VAGUE"),
    "a test's script fails here": (SCRIPT, [PASSES], "BASE_PASSES"),
    "a test's script fails here and there": (SCRIPT, [baseline(SCRIPT)], "TOO_VAGUE"),
    "a full disk": (DISK, [PASSES], "MAY_BE_MACHINE"),
    "a 503 that a test raises": (MOCKED, [PASSES], "MAY_BE_MACHINE"),
    "a lost driver": (DRIVER, None, "MACHINE"),
}  # fmt: skip


@pytest.mark.parametrize(("head", "baselines", "ground"), CASES.values(), ids=CASES)
def test_against_the_base(head, baselines, ground):
    assert grounds(head, baselines) == [ground]


@pytest.mark.parametrize(
    ("base", "ground"),
    [
        (older(PASS), "TIED_TO_DIFF"),
        (older(PASS, "ops.py"), "BASE_OUTDATED"),
        (older(ROWS), "SAME_BEFORE_A_FIX"),
        (baseline(ROWS), "SAME_ON_BASE"),
    ],
)
def test_a_failure_that_runs_through_the_diff(base, ground):
    assert grounds(ROWS, [base], blamed="ops.py") == [ground]


def flaky(log, **more):
    [seen] = result(log).failures
    return FailureHistory({seen.key: [(seen.failure, THERE)]}, **more)


def test_a_known_flake_excuses_unless_it_repeats_or_runs_through_the_diff():
    assert grounds(ROWS, [PASSES], flaky(ROWS)) == ["PASSED_ON_RERUN"]
    assert grounds(ROWS, [PASSES], flaky(ROWS), blamed="ops.py") == ["FLAKY_BUT_SUSPECT"]
    again = flaky(ROWS, repeated=frozenset(flaky(ROWS).flakes))
    assert grounds(ROWS, [PASSES], again) == ["FLAKY_BUT_SUSPECT"]


def test_a_flake_with_other_values_excuses_nothing():
    near, far = (pytest_log(test_a=f"assert {score} >= 0.8") for score in (0.795, 0.02))
    assert grounds(far, [PASSES], flaky(near)) == ["BASE_PASSES"]


def test_what_unrelated_changes_meet_too_is_an_outage():
    outage = FailureHistory(outages={result(DISK).failures[0].key: THERE})
    assert grounds(DISK, [PASSES], outage) == ["OUTAGE"]


@pytest.mark.parametrize(
    ("error", "had_secrets", "ground"),
    [
        ("KeyError: 'HUB_TOKEN'", False, "NO_SECRETS"),
        ("KeyError: 'HUB_TOKEN'", True, "BASE_PASSES"),
        ("assert login('kim')", False, "BASE_PASSES"),
        ("assert 6 == 4", False, "BASE_PASSES"),
    ],
)
def test_a_fork_is_not_blamed_for_a_secret_that_it_lacks(error, had_secrets, ground):
    assert grounds(result(pytest_log(test_a=error), had_secrets=had_secrets), [PASSES]) == [ground]


def test_a_base_with_too_many_failures_to_list_blames_nobody():
    def log(order):
        return pytest_log(**{f"test_{n}": "ValueError: no rows" for n in order})

    found = grounds(log(random.Random(1).sample(range(2100), 2100)), [baseline(log(range(2100)))])
    assert set(found) <= {"SAME_ON_BASE", "OTHER_TEST_ON_BASE", "BASE_STOPPED"}
    assert set(found) != {"SAME_ON_BASE"}
