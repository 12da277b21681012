"""The decision as the server makes it: the probe's own, with the real diagnosis behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from bot.ci.errors import Match, is_same_kind, match_lines
from bot.confirm.probe.decision.case import ExperimentState
from bot.confirm.probe.decision.plan import as_compared, decide
from bot.confirm.probe.decision.renames import name_at
from bot.confirm.probe.model import BLAMING, Conclusion, Observation, Request, Result, Run
from bot.diagnosis.diagnose import diagnose_text
from bot.diagnosis.finding import Finding

_CAUSE_OF_STATUS = {"hung": "timeout", "crashed": "crash"}


@dataclass(frozen=True, kw_only=True)
class Confirmation(Conclusion):
    """A conclusion, with the request that it answers and what it cost."""

    request: Request
    finding: Finding | None  # the diagnosis of `failure`
    cause: str | None
    seconds: float  # on the runner, set-up included
    rerun_job: str | None = None  # the title of the CI job whose re-runs these were
    unlisted_job: str | None = None  # and of the base's, if only `rerun_on_trunk` held it back

    @property
    def blames(self) -> bool:
        return self.verdict in BLAMING

    @property
    def test_at_base(self) -> str:
        """The first test, by the name that it had there."""
        return name_at(self.request, self.request.base, self.tests[0])

    @property
    def says_more(self) -> bool:
        """Whether it names a cause beyond the commit."""
        return bool(self.lines or self.polluter or self.packages)


def judge(request: Request, observations: Sequence[Observation]) -> Run | Confirmation:
    """The next run, or the answer. Pure: `request` is a prepared one, and nothing else is read."""
    observations = _reread_all(request, observations)
    step = decide(request, observations, is_same_kind)
    if isinstance(step, Run):
        return step
    return confirmation_of(step, request, observations)


def compared(request: Request, observations: Sequence[Observation]) -> ExperimentState:
    """The runs behind a verdict, for questions about the tests that it is not about."""
    own = [seen for seen in _reread_all(request, observations) if not seen.run.variant.base_python]
    return as_compared(ExperimentState(request, own, is_same_kind, observations))[0]


def confirmation_of(
    conclusion: Conclusion, request: Request, observations: Sequence[Observation]
) -> Confirmation:
    if conclusion.verdict in ("pre-existing", "environment") and conclusion.base.failed:
        conclusion = _unless_values_differ(conclusion, request, observations)
    finding, cause = diagnose_result(conclusion.failure) if conclusion.failure else (None, None)
    seconds = sum(seen.seconds for seen in observations)
    return Confirmation(
        **vars(conclusion), request=request, finding=finding, cause=cause, seconds=seconds
    )


def _unless_values_differ(
    conclusion: Conclusion, request: Request, observations: Sequence[Observation]
) -> Conclusion:
    """A test that fails at both commits, but never with the same figures, clears nobody."""

    def headlines(commit: str, test: str) -> list[str]:
        test = name_at(request, commit, test)
        runs = (
            e for e in observations if (e.run.commit, e.run.as_job) == (commit, conclusion.as_job)
        )
        results = (seen.result(test) for seen in runs)
        return list(dict.fromkeys(each.headline for each in results if each.failing))

    for test in conclusion.tests:
        pairs = list(product(headlines(request.head, test), headlines(request.base, test)))
        similar = [pair for pair in pairs if match_lines(*pair) is Match.SIMILAR]
        if similar and not any(match_lines(*pair) is Match.SAME for pair in pairs):
            (here, there), it = similar[0], test if conclusion.tests[1:] else "It"
            why = (
                f"{it} fails at both commits, but with `{here}` at head and `{there}` at the base."
            )
            return replace(conclusion, verdict="inconclusive", reasons=(why, *conclusion.reasons))
    return conclusion


def _reread_all(request: Request, observations: Sequence[Observation]) -> list[Observation]:
    return [
        replace(seen, results=tuple(reread(result, request.headline) for result in seen.results))
        for seen in observations
    ]


def reread(result: Result, expected: str | None) -> Result:
    """Give a failure the headline that CI's log would have been given for it."""
    if not result.failing or result.status == "hung":
        return result
    headlines = [*(finding.headline for finding in _findings(result.output)), result.headline]
    alike = (line for line in headlines if expected and is_same_kind(expected, line))
    return replace(result, headline=next(alike, headlines[0]))


def diagnose_result(failure: Result) -> tuple[Finding | None, str | None]:
    findings = () if failure.status == "hung" else _findings(failure.output)
    finding = next((found for found in findings if found.headline == failure.headline), None)
    return finding, (finding and finding.cause) or _CAUSE_OF_STATUS.get(failure.status)


@lru_cache(maxsize=512)
def _findings(output: str) -> tuple[Finding, ...]:
    return diagnose_text(output).findings if output.strip() else ()
