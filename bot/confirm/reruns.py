"""The verdict from re-runs of CI's own job. Whole jobs are dear, so CI's past results count too."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from bot.ci.errors import is_same_kind
from bot.confirm.probe.decision.environment import by_logs
from bot.confirm.probe.decision.evidence import Evidence
from bot.confirm.probe.model import Conclusion, Observation, Request, Result, Run, Verdict
from bot.confirm.probe.packages import listed, moved

# Of blaming an innocent commit, at the worst flake rate. Those with no clean record add 0.39%.
_CHANCE = 0.006
_FEWEST_SAMPLES = 4
_MOST_OF_A_SIDE = 4
_BROKEN = 3  # failures in a row without the change
_STRIKES = 2  # re-runs that say nothing


@dataclass(frozen=True)
class TrunkRecord:
    """What CI had seen of the test up to the base, before anything was re-run."""

    passes: int = 0  # in a row
    failures: int = 0  # in a row, and the same as head's
    is_erratic: bool = False  # of late it has failed, and then passed
    is_fresh: bool = False  # the base's own pass began after the failure had ended
    lacks_test: bool = False
    is_edited: bool = False  # the change edits the test's file
    obstacle: str | None = None  # why the base can't be re-run


def decide(
    request: Request, record: TrunkRecord, observations: Sequence[Observation]
) -> Run | Conclusion:
    """The next job to re-run, or the conclusion. The failure that began it all is no sample."""
    case = _Case(request, record, observations)
    step = case.of_head() or case.of_base() or case.of_both()
    if isinstance(step, str):
        return Run("compare", step, request.tests)
    return by_logs(request, step, case.packages(request.base))


def unfinished(
    request: Request, record: TrunkRecord, observations: Sequence[Observation], why: str
) -> Conclusion:
    """What the re-runs so far have seen."""
    return by_logs(request, _Case(request, record, observations).conclude("inconclusive", why), {})


def chance_of_fluke(failures: int, passes: int) -> float:
    """That one rate gives so many passes and then so many failures, at the rate most apt to."""
    rate = failures / (failures + passes)
    return rate**failures * (1 - rate) ** passes


class _Case:
    """Each question gives the commit to re-run, a conclusion, or None to go on to the next."""

    def __init__(
        self, request: Request, record: TrunkRecord, observations: Sequence[Observation]
    ) -> None:
        self._request, self._record, self._observations = request, record, observations
        self._head, self._base = self._evidence(request.head), self._evidence(request.base)

    def of_head(self) -> str | Conclusion | None:
        head, record = self._head, self._record
        if len(head.others + head.missed) >= _STRIKES:
            return self.conclude("inconclusive", f"Head can't be judged: {head.obstacle}")
        if head.passes and head.failures:
            if record.is_erratic or record.failures or self._base.failures:
                return self.conclude("flaky", "It has failed without the change too.")
            why = "It fails only some of the time, which may or may not be the change's doing."
            return self.conclude("inconclusive", why)
        if len(head.passes) > 1:
            return self._not_reproduced()
        if record.lacks_test and len(head.failures) >= _MOST_OF_A_SIDE:
            return self.conclude("new-test-fails", "The base lacks the test.")
        return self._request.head if record.lacks_test or not head.failures else None

    def of_base(self) -> str | Conclusion | None:
        request, record, base = self._request, self._record, self._base
        if len(base.others + base.missed) >= _STRIKES:
            return self.conclude("inconclusive", f"The base gives no baseline: {base.obstacle}")
        failures = len(base.failures) + record.failures
        if failures and (base.passes or record.is_fresh):
            return self.conclude("inconclusive", "It fails without the change too, but not always.")
        if not (failures or base.tries or record.is_fresh or record.obstacle):
            return request.base
        if len(self._head.failures) < 2:
            return request.head
        if failures >= _BROKEN - bool(request.packages):
            return self._broken_without_the_change()
        if base.passes or record.is_fresh:
            return None
        return self._without_base() if record.obstacle else request.base

    def of_both(self) -> str | Conclusion:
        request, record = self._request, self._record
        failures, passes = len(self._head.failures), len(self._base.passes) + record.is_fresh
        other = moved(self.packages(request.base), self.packages(request.head))
        if other and not request.explains(other):
            why = f"The two had other packages ({listed(other)}), so either may be the cause."
            return self.conclude("inconclusive", why)
        if self._is_proof(failures, passes):
            caveat = (
                "The change edits the test's file, so the base may skip or lack this very case."
            )
            return self.conclude("regression", caveat if record.is_edited else "")
        one_short = self._is_proof(failures + 1, passes) and not self._is_proof(
            failures, passes + 1
        )
        if not record.obstacle and passes < failures and not one_short:
            return request.base
        return request.head if failures < _MOST_OF_A_SIDE else self._without_base()

    def _not_reproduced(self) -> Conclusion:
        request = self._request
        if not (other := moved(request.installed, self.packages(request.head))):
            return self.conclude("not-reproduced")
        difference = f"they had other packages ({listed(other)})"
        conclusion = self.conclude("inconclusive", f"But unlike the job that failed, {difference}.")
        return replace(conclusion, differences=(difference,))

    def _broken_without_the_change(self) -> Conclusion:
        request = self._request
        if request.base in request.passed_in_ci and not (request.packages or self._record.failures):
            why = "The logs show no package that moved, so look at the image, the machine or data."
            return self.conclude("environment", why)
        return self.conclude("pre-existing")

    def _is_proof(self, failures: int, passes: int) -> bool:
        """Passes with other packages say nothing of how steady the test is with today's."""
        request, record = self._request, self._record
        is_stale = record.is_erratic or (
            request.packages and not request.explains(request.packages)
        )
        earlier = 0 if is_stale else record.passes - record.is_fresh
        is_enough = failures + passes >= _FEWEST_SAMPLES
        return is_enough and chance_of_fluke(failures, passes + earlier) <= _CHANCE

    def _without_base(self) -> Conclusion:
        record = self._record
        doubt = "That could be chance."
        if not (record.is_fresh or record.failures):
            doubt = "Only a pass of the base later than the failure rules out a moved dependency."
        return self.conclude("inconclusive", doubt, record.obstacle or "")

    def conclude(self, verdict: Verdict, *reasons: str) -> Conclusion:
        request, head, base = self._request, self._head, self._base
        is_blamed = verdict in ("regression", "new-test-fails")
        conclusion = Conclusion(
            verdict,
            tuple(filter(None, (self._history(), *reasons))),
            self._tests_alike(),
            base.tally,
            head.tally,
            failure=next(iter(head.failures + head.others), None),
        )
        since = takewhile(lambda sha: sha not in request.passed_in_ci, reversed(request.commits))
        suspects = tuple(since)[::-1] if is_blamed else ()
        if suspects == (request.head,):
            return replace(conclusion, culprit=request.head)
        return replace(conclusion, suspects=suspects)

    def _history(self) -> str:
        record = self._record
        count, word = (
            (record.failures, "failed") if record.failures else (record.passes, "did not fail")
        )
        if not count:
            return ""
        where = f"the last {count} commits up to the base" if count > 1 else "the base"
        when = ", once after this failure" if record.is_fresh else ""
        return f"In CI's own runs it {word} at {where}{when}."

    def _tests_alike(self) -> tuple[str, ...]:
        """The first test, and the others that did as it did in every re-run."""

        def outcomes(test: str) -> list[tuple[str, bool]]:
            results = (seen.result(test) for seen in self._observations)
            return [(each.status, self._is_expected(each)) for each in results]

        lead, *others = self._request.tests
        is_sampled = self._base.tries and self._head.tries
        return (lead, *(test for test in others if is_sampled and outcomes(test) == outcomes(lead)))

    def packages(self, commit: str) -> dict[str, str]:
        return next((e.packages for e in self._observations if e.run.commit == commit), {})

    def _evidence(self, commit: str) -> Evidence:
        samples = (seen for seen in self._observations if seen.run.commit == commit)
        return Evidence.sort([e.result(self._request.tests[0]) for e in samples], self._is_expected)

    def _is_expected(self, result: Result) -> bool:
        wanted = self._request.headline
        return result.failing and (not wanted or is_same_kind(wanted, result.headline))
