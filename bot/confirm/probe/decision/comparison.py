"""The verdict on one test, from its runs at base and at head."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from ..model import Result, Tally, Verdict
from .evidence import Evidence
from .odds import CONVINCING, NEGLIGIBLE, SUSPICIOUS, worse

STEADY = 4  # so many like results in a row are taken for the rule
PATIENCE = 20  # runs of one commit; they show a test that fails 15% of the time in 96% of cases
_BROKEN = 7  # failures in a row at the base; a coin gives that many less than once in a hundred
_STRIKES = 3  # runs that say nothing, before giving up on a commit

_ACCELERATOR = re.compile(
    r"(?<![a-z])(cuda|cudnn|gpus?|rocm|hip|xpu|mps|nccl|accelerators?|sm_?\d+|gfx\w+|[ahb][12]00"
    r"|mi\d{3}x?|compute capability)(?![a-z])",
    re.IGNORECASE,
)
_ILL_EQUIPPED = re.compile(r"ModuleNotFoundError|No module named|^Timed out after")

Side = Literal["base", "head"]


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str


@dataclass(frozen=True)
class Comparison:
    test: str
    base: Evidence
    head: Evidence
    expected: bool  # whether a log said which failure to look for

    @property
    def quiet(self) -> bool:
        """Both commits have passed steadily, and nothing has failed."""
        sides = (self.base, self.head)
        return len(self.head.passes) >= STEADY and not any(s.failures or s.others for s in sides)

    @property
    def clear_cut(self) -> bool:
        """So far, head has always failed and the base has always passed."""
        return len(self.head.failures + self.base.passes) == self.head.tries + self.base.tries

    @property
    def _rise(self) -> float:
        # A failure of another kind never helps to show that the base is healthy.
        base = Tally(len(self.base.passes), len(self.base.failures + self.base.others))
        return worse(base, self.head.tally)

    def step(self, rivals: int = 0) -> Judgement | Side:
        """A ruling, or the commit to run next.

        `rivals` counts the request's other flaky tests. Each is one more chance of a fluke, so
        each raises the bar.
        """
        if not self.head.tries:
            return "head"
        if not self.head.tally.runs and (ruling := self._head_says_nothing()):
            return ruling
        if self.base.tries >= 2 and self.base.always("absent", "skipped"):
            return self._without_baseline()
        if self.head.failures and not self.base.tally.runs and self.base.tries >= _STRIKES:
            return Judgement("inconclusive", f"The base gives no baseline: {self.base.obstacle}")
        return self._weigh(CONVINCING * (1 + rivals)) or self._continue()

    def _head_says_nothing(self) -> Judgement | None:
        if self.head.always("skipped", "absent"):
            missed = self.head.missed[0]
            clue = missed.headline if missed.status == "skipped" else self.test.split("::")[-1]
            verdict: Verdict = "needs-device" if names_accelerator(clue) else "inconclusive"
            return Judgement(verdict, f"The test did not run at head: {self.head.obstacle}")
        if self.head.tries >= _STRIKES:
            return Judgement("inconclusive", f"Head can't be judged: {self.head.obstacle}")
        return None

    def _without_baseline(self) -> Judgement | Side:
        head = self.head.tally
        if head.failed >= STEADY and self.base.always("absent"):
            return Judgement("new-test-fails", f"{_fails(head)} at head; the base lacks the test.")
        if head.failed >= STEADY:
            return Judgement("regression", f"{_fails(head)} at head; the base skips the test.")
        if self.head.tries < PATIENCE:
            return "head"
        if head.failed:
            reason = f"Only {_fails(head)} at head, and the base does not run the test."
            return Judgement("inconclusive", reason)
        return self._never_failed()

    def _weigh(self, bar: float) -> Judgement | Side | None:
        base, head, rose = self.base.tally, self.head.tally, self._rise
        if min(base.runs, head.runs) < STEADY:
            return None
        fell = 0.0 if head.failed or self.head.others else worse(head, base)
        if rose >= bar:
            return Judgement("regression", self._counts())
        if fell >= bar:
            return Judgement("fixed", self._counts())
        if not base.passed and not head.passed:
            return self._always_fails()
        if base.failed and head.failed and head.passed and rose <= NEGLIGIBLE:
            return Judgement("flaky", self._counts())
        return None

    def _always_fails(self) -> Judgement | Side:
        for failure in self.head.failures + self.base.failures:
            outlasts_us = failure.whole_step and failure.status == "hung"
            if outlasts_us or (not self.expected and blames_the_machine(failure)):
                reason = f"Neither commit can run the test here: {failure.headline}"
                return Judgement("inconclusive", reason)
        if len(self.base.failures) < _BROKEN and self.base.tries < PATIENCE:
            return "base"
        return Judgement("pre-existing", self._counts())

    def _continue(self) -> Judgement | Side:
        # While nothing fails, only head's runs can bear out a failure that CI saw there.
        enough = STEADY if self.quiet else PATIENCE
        # The lead changes every two pairs. In strict turns, a test that fails every other time,
        # on state outside the commit, would always fail at the same one.
        base_leads = self.head.tries // 2 % 2
        if self.base.tries < min(self.head.tries + base_leads, enough):
            return "base"
        if self.head.tries < PATIENCE:
            return "head"
        if self.head.others and not self.head.failures:
            return self._never_failed()
        if self.base.failures and self.head.passes and self._rise < SUSPICIOUS:
            return Judgement("flaky", self._counts())
        if self.head.failures:
            return Judgement("inconclusive", f"{self._counts()} That could be chance.")
        return self._never_failed()

    def _never_failed(self) -> Judgement:
        if self.head.others or len(self.head.missed) > len(self.head.passes):
            return Judgement("inconclusive", f"Head can't be judged: {self.head.obstacle}")
        return Judgement("not-reproduced", f"{len(self.head.passes)} runs pass at head.")

    def _counts(self) -> str:
        return f"{_fails(self.head.tally)} at head, and {_fails(self.base.tally)} at the base."


def passes_to_show_a_fix(broken: Tally) -> int | None:
    """How many in a row earn the verdict "fixed". None if the test fails too seldom for that."""
    enough = (n for n in range(STEADY, PATIENCE + 1) if worse(Tally(n), broken) >= CONVINCING)
    return next(enough, None)


def names_accelerator(text: str) -> bool:
    return bool(_ACCELERATOR.search(text))


def blames_the_machine(failure: Result) -> bool:
    never_ran = failure.status == "uncollected" and not failure.is_file
    return never_ran or failure.whole_step or bool(_ILL_EQUIPPED.search(failure.headline))


def _fails(tally: Tally) -> str:
    return f"{tally.failed}/{tally.runs} runs fail"
