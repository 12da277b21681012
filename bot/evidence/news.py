"""What webhooks have said of a commit's CI, so that a look need list again only what has changed.

Only a look at a large push that is still running, or at a breakage in many workflows, takes this
shortcut. It can't open the gate, name a culprit, or open or close an issue, and a full look
follows it. So a lost webhook delays a comment and never decides a verdict.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.github.actions import WorkflowRun
from bot.store.values import Cache

FEW_RUNS = 4  # to list so few again costs little


@dataclass(frozen=True)
class News:
    """Each string is the id of the job that last heard of a change. It names that state."""

    sha: str
    runs: dict[int, WorkflowRun] = field(default_factory=dict)  # as their events describe them
    failures: dict[int, str] = field(default_factory=dict)  # by the run of the job that failed
    elsewhere: str = ""  # a failure in another CI system
    rerun: str = ""
    base: str = ""  # the end of a run that the verdict waits for

    @classmethod
    def of(cls, cache: Cache, sha: str) -> "News":
        news = cache.get(f"news/{sha}", cls) or cls(sha)
        return replace(news, base=cache.get(f"news-of-base/{sha}", str) or "")

    def save(self, cache: Cache) -> None:
        """Hold the key of the commit's notices."""
        cache.put(f"news/{self.sha}", News, self)

    def with_run(self, run: WorkflowRun) -> "News":
        return replace(self, runs={each.id: each for each in self.brought_up_to_date([run])})

    def brought_up_to_date(self, listed: Sequence[WorkflowRun]) -> list[WorkflowRun]:
        """Events come in any order, so of two accounts of a run the further advanced holds."""
        told = sorted(
            [*self.runs.values(), *listed], key=lambda e: (e.run_attempt, bool(e.conclusion))
        )
        return sorted({each.id: each for each in told}.values(), key=lambda each: -each.id)

    def version_of_runs(self, sha: str) -> str:
        unheard_of = sorted(self.failures.keys() - self.runs.keys()) if sha == self.sha else ""
        return f"{self._version(sha)} {unheard_of}"

    def version_of_jobs(self, run: WorkflowRun) -> str:
        return f"{self._version(run.head_sha)} {self.failures.get(run.id)}"

    def _version(self, sha: str) -> str:
        return f"{self.sha} {self.rerun} {'' if sha == self.sha else self.base}"

    @property
    def version_of_other_systems(self) -> str:
        return f"{self.rerun} {self.elsewhere}"


def note_news_of_base(cache: Cache, sha: str, cause: str) -> None:
    cache.put(f"news-of-base/{sha}", str, cause)


def note_news_of_workflow(cache: Cache, branch: str, workflow: int) -> str:
    """Its runs on the branch have changed. Returns the name of their new state."""
    return cache.put(f"news-of-workflow/{workflow}/{branch}", str, uuid.uuid4().hex)


def version_of_workflow(cache: Cache, branch: str, workflow: int) -> str | None:
    return cache.get(f"news-of-workflow/{workflow}/{branch}", str)


def is_large_and_running(runs: Sequence[WorkflowRun]) -> bool:
    return len(runs) > FEW_RUNS and not all(run.conclusion for run in runs)
