"""The attempts of a run that Sheriff started, to confirm a failure.

They are samples for one experiment. Everything else sees the run as other people left it, so that
a lucky pass opens no gate, and a failure starts no inquiry.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from bot.github.actions import CiJob, WorkflowRun
from bot.store.values import FlowState


@dataclass(frozen=True)
class OwnReruns:
    samples: dict[int, str] = field(default_factory=dict)  # what each of our attempts is for
    conclusions: dict[int, str | None] = field(default_factory=dict)  # of the attempts before them

    @classmethod
    def of(cls, state: FlowState, run_id: int) -> "OwnReruns":
        return state.get(f"own-reruns/{run_id}", cls) or cls()

    def save(self, state: FlowState, run_id: int) -> None:
        state.put(f"own-reruns/{run_id}", OwnReruns, self)

    def with_next(self, run: WorkflowRun, sample: str) -> "OwnReruns":
        attempt = run.run_attempt
        return OwnReruns(
            self.samples | {attempt + 1: sample}, self.conclusions | {attempt: run.conclusion}
        )

    def without(self, attempt: int) -> "OwnReruns":
        return replace(self, samples={n: each for n, each in self.samples.items() if n != attempt})

    def attempt_for(self, sample: str) -> int | None:
        return next((attempt for attempt, each in self.samples.items() if each == sample), None)

    def hidden_from(self, run: WorkflowRun) -> WorkflowRun:
        if (attempt := self._not_ours(run.run_attempt)) == run.run_attempt:
            return run
        conclusion = self.conclusions[attempt]
        return run.model_copy(update={"run_attempt": attempt, "conclusion": conclusion})

    def jobs_in(self, attempt: int, listed: Callable[[int], Sequence[CiJob]]) -> list[CiJob]:
        """A later re-run of some jobs copies the others, ours among them. Those are put back."""
        if attempt in self.samples or attempt <= min(self.samples, default=attempt):
            return list(listed(attempt))
        copied = {job.execution for job in listed(attempt - 1)}
        earlier = {job.name: job for job in self.jobs_in(self._not_ours(attempt - 1), listed)}
        return [earlier.get(e.name, e) if e.execution in copied else e for e in listed(attempt)]

    def _not_ours(self, attempt: int) -> int:
        while attempt in self.samples:
            attempt -= 1
        return attempt
