"""A back end with no processes: a function says what each test does in each run."""

from bot.confirm.probe.decision.plan import decide
from bot.confirm.probe.model import Device, Observation, Result, Run

CPU = Device("cpu", "x86_64")
ERROR = "AssertionError: values differ"


def play(request, behave, device=CPU, seconds=1, decide=decide):
    """The conclusion, and the observations that led to it. `behave(run, test)` gives a `Result`."""
    observations = []
    while isinstance(step := decide(request, observations), Run):
        results = tuple(behave(step, test) for test in step.tests)
        seen = device if step.purpose == "device" else None
        observations.append(Observation(step, seconds, results, device=seen, command="run it"))
    return step, observations


def by_chance(random, rates):
    """Each test fails at its commit's rate. A commit whose rate is None doesn't build."""

    def behave(run, test):
        if (rate := rates[run.commit]) is None:
            return Result(test, "uncollected", "ImportError: cannot import name tuning")
        return Result(test, "failed", ERROR) if random.random() < rate else Result(test, "passed")

    return behave
