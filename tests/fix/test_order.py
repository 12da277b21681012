"""What a search takes on, and in which order. Nothing runs: the steps' results are given."""

from dataclasses import replace

import pytest

from bot.confirm.judge import judge
from bot.confirm.probe.fixing.trial import TrialOutcome
from bot.confirm.probe.model import Request, Result
from bot.fix.proof import TrialResult
from bot.fix.reproduction import Cost, reproduction_of
from bot.fix.search import find_fix
from tests.confirm.simulation import play

TEST, ERROR = "test_lib.py::test_it", "TypeError: Got unsupported ScalarType BFloat16"
FILES = {"test_lib.py": "def test_it():\n    a = f().numpy()\n    b = g().numpy()\n"}


def failing_at(line):
    trace = f'Traceback (most recent call last):\n  File "test_lib.py", line {line}, in test_it\n    x\n'
    return Result(TEST, "failed", ERROR, f"{trace}{ERROR}\n", (TEST,))


class GivenSteps:
    """The test fails at head, and then as each of the trials says. None is a pass."""

    def __init__(self, *trials):
        self._trials, self.patches = iter(trials), []

    def reproduce(self, request):
        def behave(run, test):
            return failing_at(2) if run.commit == request.head else Result(test, "absent")

        return reproduction_of(*play(request, behave, decide=judge))

    def trial(self, request, trial):
        self.patches.append(trial.patch)
        failure = next(self._trials)
        return TrialResult(TrialOutcome("No.", (failure,)) if failure else TrialOutcome(), Cost(5))


@pytest.fixture
def search(project):
    request = Request(project.commit({}), project.commit(FILES), (TEST,))
    return lambda steps, **more: find_fix(project.repository, replace(request, **more), steps)


def test_a_fix_that_brings_a_later_failure_to_light_is_built_on(search):
    fix = search(steps := GivenSteps(failing_at(3), None))
    assert [patch.count(".float().numpy()") for patch in steps.patches] == [1, 2]
    assert fix.proved.description == "Cast bfloat16 to float32 before NumPy gets it."


def test_a_fix_that_changes_nothing_is_not(search):
    fix = search(steps := GivenSteps(failing_at(2)))
    assert (fix.proved, len(steps.patches)) == (None, 1)
    assert fix.notes == ("The change is all tests and workflows, which are never undone.",)


def test_the_runners_cap_is_for_all_steps_together(search):
    fix = search(GivenSteps(failing_at(3)), max_runs=12)
    assert (fix.proved, fix.notes) == (None, ("The search stopped at the cap of 12 runs.",))


def test_nothing_is_proved_on_other_hardware_than_the_jobs(search):
    fix = search(GivenSteps(), architecture="sm_90")
    assert fix.found.obstacle == (
        "The failure shows here too. But the job failed on sm_90, and this is CPU."
    )


def test_a_test_that_passes_has_nothing_to_fix():
    played = play(
        Request("base", "head", (TEST,)), lambda run, test: Result(test, "passed"), decide=judge
    )
    assert reproduction_of(*played).obstacle == "20 runs pass at head."
