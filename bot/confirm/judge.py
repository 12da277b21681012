"""The decision as the server makes it: the probe's own, with the real diagnosis behind it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from bot.ci.fingerprint import signature
from bot.confirm.probe.decision.plan import decide
from bot.confirm.probe.model import BLAMING, Conclusion, Observation, Request, Result, Run
from bot.diagnosis.diagnose import diagnose_text
from bot.diagnosis.finding import Finding

# Every test runner has its own words for these, and none says more than that it happened.
_DEATHS = (
    re.compile(
        r"^Timed out after|Timeout \(?>|\+ Timeout \+|returning 124"
        r"|TIMED OUT|has timed out|\*Timeout|exceeded the maximum execution time"
    ),
    re.compile(r"(?i)segmentation fault|SIGSEGV|signal:? 11\b"),
    re.compile(r"\bAborted\b|SIGABRT|signal:? 6\b"),
    re.compile(r"(?i)bus error|SIGBUS|signal:? 7\b"),
)
_SOME_CRASH = re.compile(r"worker '\w+' crashed|node down")  # pytest-xdist names no signal
_CAUSE_OF_STATUS = {"hung": "timeout", "crashed": "crash"}


@dataclass(frozen=True, kw_only=True)
class Confirmation(Conclusion):
    """A conclusion, with the request that it answers and what it cost."""

    request: Request
    finding: Finding | None  # the diagnosis of `failure`
    cause: str | None
    seconds: float  # on the runner, set-up included

    @property
    def blames(self) -> bool:
        return self.verdict in BLAMING


def judge(request: Request, observations: Sequence[Observation]) -> Run | Confirmation:
    """The next run, or the answer. Pure: `request` is a prepared one, and nothing else is read."""
    reread = [
        replace(seen, results=tuple(_reread(result, request.headline) for result in seen.results))
        for seen in observations
    ]
    step = decide(request, reread, _same_failure)
    if isinstance(step, Run):
        return step
    finding, cause = _diagnose(step.failure) if step.failure else (None, None)
    seconds = sum(seen.seconds for seen in observations)
    return Confirmation(
        **vars(step), request=request, finding=finding, cause=cause, seconds=seconds
    )


@lru_cache(maxsize=4096)
def _same_failure(one: str, other: str) -> bool:
    if any(death.search(one) and death.search(other) for death in _DEATHS):
        return True
    if _SOME_CRASH.search(one):
        return any(death.search(other) for death in _DEATHS[1:])
    return (signature(one) or one) == (signature(other) or other)


def _reread(result: Result, expected: str | None) -> Result:
    """Give a failure the headline that CI's log would have been given for it."""
    if not result.failing or result.status == "hung":
        return result
    headlines = [*(finding.headline for finding in _findings(result.output)), result.headline]
    alike = (line for line in headlines if expected and _same_failure(expected, line))
    return replace(result, headline=next(alike, headlines[0]))


def _diagnose(failure: Result) -> tuple[Finding | None, str | None]:
    findings = () if failure.status == "hung" else _findings(failure.output)
    finding = next((found for found in findings if found.headline == failure.headline), None)
    return finding, (finding and finding.cause) or _CAUSE_OF_STATUS.get(failure.status)


@lru_cache(maxsize=512)
def _findings(output: str) -> tuple[Finding, ...]:
    return diagnose_text(output).findings if output.strip() else ()
