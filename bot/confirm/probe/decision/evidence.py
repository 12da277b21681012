"""What the runs so far say about one test on one commit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..model import Result, Tally

SameFailure = Callable[[str, str], bool]  # of two headlines


@dataclass(frozen=True)
class Evidence:
    passes: tuple[Result, ...]
    failures: tuple[Result, ...]  # the failure in question
    others: tuple[Result, ...]  # failures of another kind
    missed: tuple[Result, ...]  # skipped, absent or unfinished

    @classmethod
    def sort(cls, results: Sequence[Result], counts: Callable[[Result], bool]) -> Evidence:
        failing = [result for result in results if result.failing]
        return cls(
            tuple(result for result in results if result.status == "passed"),
            tuple(result for result in failing if counts(result)),
            tuple(result for result in failing if not counts(result)),
            tuple(result for result in results if result.status != "passed" and not result.failing),
        )

    @property
    def tally(self) -> Tally:
        return Tally(len(self.passes), len(self.failures))

    @property
    def tries(self) -> int:
        return self.tally.runs + len(self.others) + len(self.missed)

    @property
    def erratic(self) -> bool:
        return bool(self.passes and (self.failures or self.others))

    @property
    def obstacle(self) -> str:
        """Why runs did not count, as the end of a sentence."""
        if self.others:
            return f"it fails in another way ({self.others[0].headline})."
        missed = self.missed[0]
        if missed.status == "absent":
            return f"no test has that name{missed.headline and f' ({missed.headline})'}."
        if missed.status == "skipped":
            return f"it is skipped ({missed.headline or 'no reason given'})."
        return f"{missed.headline.rstrip('.')}."

    def always(self, *statuses: str) -> bool:
        """Whether the test never ran, and each time for one of these reasons."""
        return 0 < self.tries == sum(result.status in statuses for result in self.missed)
