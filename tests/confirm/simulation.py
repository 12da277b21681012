"""A back end with no processes: a function says what each test does in each run."""

from collections import Counter
from functools import cache

from bot.ci.errors import is_same_kind
from bot.confirm import reruns
from bot.confirm.probe.decision import plan
from bot.confirm.probe.decision.comparison import Comparison, Judgement
from bot.confirm.probe.decision.evidence import Evidence
from bot.confirm.probe.model import BLAMING, Device, Observation, Request, Result, Run

CPU = Device("cpu", "x86_64")
ERROR = "AssertionError: values differ"


def decide(request, observations):
    return plan.decide(request, observations, is_same_kind)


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


@cache
def _step(counts):
    passes, failures = (Result("test", "passed"),), (Result("test", "failed", ERROR),)
    base, head = (Evidence(passes * counts[n], failures * counts[n + 1], (), ()) for n in (0, 2))
    return Comparison("test", base, head, expected=True).step()


def chance_of(verdicts, **rate):
    """Exact: follows every sequence of passes and failures to its verdict."""
    total, states = 0, {(0, 0, 0, 0): 1.0}
    while states:
        following = Counter()
        for counts, chance in states.items():
            if isinstance(step := _step(counts), Judgement):
                total += chance * (step.verdict in verdicts)
                continue
            first = 0 if step == "base" else 2
            for place, share in ((first, 1 - rate[step]), (first + 1, rate[step])):
                following[tuple(c + (n == place) for n, c in enumerate(counts))] += chance * share
        states = following
    return total


def chance_of_blame_by_reruns(rate, earlier_rate, commits, packages=()):
    """Exact, for an innocent change. The test failed at `earlier_rate` on so many commits before."""
    request = Request("base", "head", ("test",), ERROR, packages=packages)

    def from_here(record, seen):
        if not isinstance(step := reruns.decide(request, record, seen), Run):
            return step.verdict in BLAMING
        outcomes = ((rate, Result("test", "failed", ERROR)), (1 - rate, Result("test", "passed")))
        return sum(
            chance * from_here(record, [*seen, Observation(step, results=(result,))])
            for chance, result in outcomes
        )

    # By the newest commit at which it failed. One with failures behind it is no cleaner for them.
    records = {reruns.TrunkRecord(passes=commits): (1 - earlier_rate) ** commits}
    for passes in range(commits):
        record = reruns.TrunkRecord(passes, failures=int(not passes), is_erratic=bool(passes))
        records[record] = (1 - earlier_rate) ** passes * earlier_rate
    return sum(chance * from_here(record, []) for record, chance in records.items() if chance)
