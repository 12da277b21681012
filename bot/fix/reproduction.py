"""What a confirmation shows that there is to fix."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.confirm.judge import Confirmation, compared, diagnose_result
from bot.confirm.probe.decision.case import ExperimentState
from bot.confirm.probe.decision.comparison import blames_the_machine, passes_to_show_a_fix
from bot.confirm.probe.decision.plan import hardware_gap
from bot.confirm.probe.model import Device, Observation, Request, Result, Run, Scope, Tally
from bot.diagnosis.grouping import group
from bot.logs.failure import Failure, Frame


@dataclass(frozen=True)
class FailingTest:
    test: str
    headline: str
    output: str = ""
    cause: str | None = None
    frames: tuple[Frame, ...] = ()
    passed_at_base: bool = False

    @classmethod
    def of(cls, result: Result) -> "FailingTest":
        finding, cause = diagnose_result(result)
        if not cause:  # no reader knew the output, as with unittest's unexpected success
            cause = group([[Failure(result.headline, 1, (result.headline,))]])[0].cause
        frames = finding.failures[0].frames if finding else ()
        is_one_test = len(result.ids) == 1 and "::" in result.ids[0]
        test = result.ids[0] if is_one_test else result.test
        return cls(test, result.headline.removeprefix("E ").strip(), result.output, cause, frames)


@dataclass(frozen=True)
class Cost:
    runs: int = 0
    seconds: float = 0

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> "Cost":
        return cls(len(observations), sum(seen.seconds for seen in observations))


@dataclass(frozen=True)
class Reproduction:
    request: Request  # prepared
    cost: Cost
    device: Device | None = None
    obstacle: str | None = None  # why there is nothing to fix here, as a sentence or two
    failing: tuple[FailingTest, ...] = ()
    runs: tuple[Run, ...] = ()  # that show them failing
    files: tuple[str, ...] = ()  # that hold them, unless only the job's whole script runs them
    head: Tally = field(default_factory=Tally)  # of the one that fails least often
    passes: int = 0  # that would show them all to be fixed
    blames: bool = False
    left_out: tuple[str, ...] = ()  # these fail too, but seldom, or without the change as well


def reproduction_of(confirmation: Confirmation, runs: Sequence[Observation]) -> Reproduction:
    case = compared(confirmation.request, runs)
    found = Reproduction(confirmation.request, Cost.of(runs), confirmation.device)
    failed = [test for test in case.tests if case.comparison(test).head.failures]
    passes = {
        test: needed
        for test in failed
        if _is_to_fix(case, test, confirmation)
        if (needed := passes_to_show_a_fix(case.comparison(test).head.tally))
    }
    if not passes:
        rare = "So rare a failure can't be shown to be gone." * bool(confirmation.head.passed)
        reasons = [*confirmation.reasons[:3], rare if failed else ""]
        return replace(found, obstacle=" ".join(filter(None, reasons)))
    if gap := hardware_gap(case, ""):
        return replace(found, obstacle=f"The failure shows here too. {gap}")
    failing, by_scope = [], defaultdict[Scope, list[str]](list)
    samples = {test: case.comparison(test).head.failures[0] for test in passes}
    for test, sample in samples.items():
        at_base = bool(case.comparison(test).base.passes)
        failing.append(replace(FailingTest.of(sample), passed_at_base=at_base))
        by_scope[case.scope(test)].append(failing[-1].test)
    head, rarest = confirmation.request.head, max(passes, key=passes.__getitem__)
    files = (test_id.partition("::")[0] for each in samples.values() for test_id in each.ids)
    return replace(
        found,
        failing=tuple(failing),
        runs=tuple(
            Run("compare", head, tuple(dict.fromkeys(tests)), scope, confirmation.as_job)
            for scope, tests in by_scope.items()
        ),
        files=tuple(dict.fromkeys(files)),
        head=case.comparison(rarest).head.tally,
        passes=passes[rarest],
        blames=confirmation.blames,
        left_out=tuple(test for test in failed if test not in passes),
    )


def _is_to_fix(case: ExperimentState, test: str, confirmation: Confirmation) -> bool:
    """Where the change broke some tests, an older failure must not stand in their way."""
    comparison = case.comparison(test)
    if confirmation.blames:
        return test in confirmation.tests or not (
            comparison.base.failures or comparison.base.others
        )
    is_unclear = confirmation.verdict == "inconclusive"
    return not (is_unclear and blames_the_machine(comparison.head.failures[0]))
