"""Lists a commit's runs and their jobs. It needs no server."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, TypeVar

from bot.ci.job_names import is_named
from bot.evidence.latest import LeftEarly, RunJobs, latest_jobs, worth_reading
from bot.github import actions, checks
from bot.github.actions import CiJob, WorkflowRun
from bot.github.client import GitHub
from bot.github.refusals import NotFound

if TYPE_CHECKING:  # the command line has no database
    from bot.evidence.news import News
    from bot.evidence.own_reruns import OwnReruns
    from bot.store.values import Cache

T = TypeVar("T")

_OUT_OF_TIME = "exceeded the maximum execution time"


class CiRuns:
    """Lists each once. With a cache, a run that has ended costs nothing ever again."""

    def __init__(
        self,
        github: GitHub,
        cache: "Cache | None" = None,
        news: "News | None" = None,
        own_reruns: "Callable[[int], OwnReruns] | None" = None,
        left_early: LeftEarly | None = None,
    ) -> None:
        self._github, self._cache, self._news = github, cache, news
        self._own_reruns, self._left_early = own_reruns, left_early
        self._known: dict[str, object] = {}

    def at(self, sha: str, events: Sequence[str] = ()) -> list[WorkflowRun]:
        def look_up() -> list[WorkflowRun]:
            news = self._news
            with self._github.reusing(news.version_of_runs(sha) if news else None):
                listed = actions.runs_of(self._github, sha, events)
            if news and news.sha == sha and not events:
                listed = news.brought_up_to_date(listed)
            return list(map(self.as_others_left, listed))

        runs = self._once(f"runs/{sha}/{events}", list[WorkflowRun], look_up)
        self._known |= {f"run/{run.id}": run for run in runs}
        return runs

    def judged_at(self, sha: str, ignored: Sequence[str]) -> list[WorkflowRun]:
        named = map(self.named, self.at(sha))
        return [run for run in named if not is_named((run.name, run.file), ignored)]

    def run(self, run_id: int) -> WorkflowRun:
        def look_up() -> WorkflowRun:
            return self.as_others_left(actions.run(self._github, run_id))

        return self._once(f"run/{run_id}", WorkflowRun, look_up)

    def as_others_left(self, run: WorkflowRun) -> WorkflowRun:
        """Without the attempts that Sheriff started."""
        if not ((own := self._own(run)) and own.samples):
            return run
        run = own.hidden_from(run)
        # It may be green only because it copied a pass of ours.
        is_red = run.conclusion == "success" and any(job.failed for job in self.jobs_in(run))
        return run.model_copy(update={"conclusion": "failure"}) if is_red else run

    def _own(self, run: WorkflowRun) -> "OwnReruns | None":
        return self._own_reruns(run.id) if self._own_reruns and run.run_attempt > 1 else None

    def named(self, run: WorkflowRun) -> WorkflowRun:
        """With its workflow's name, which `run-name` replaces with the run's title."""

        def look_up() -> str:
            try:
                return actions.workflow_name(self._github, run.workflow_id)
            except NotFound:
                return run.name

        if run.name != run.title:
            return run
        name = self._once(f"workflow/{run.workflow_id}", str, look_up, keep=lambda _: True)
        return run.model_copy(update={"name": name})

    def jobs_in(self, run: WorkflowRun) -> list[CiJob]:
        """Those of the run's latest attempt, the skipped among them."""

        def look_up() -> list[CiJob]:
            version = self._news.version_of_jobs(run) if self._news else None
            # An ended run's list is kept for good, so one from before its end won't do.
            with self._github.afresh() if run.conclusion else self._github.reusing(version):
                own, of = self._own(run), cache(partial(actions.jobs_in, self._github, run.id))
                listed = own.jobs_in(run.run_attempt, of) if own else of(run.run_attempt)
            return [self._as_needed(job, self.named(run)) for job in listed]

        def has_ended(jobs: list[CiJob]) -> bool:
            return bool(run.conclusion) and all(job.conclusion for job in jobs)

        return self._once(f"run-jobs/{run.id}/{run.run_attempt}", list[CiJob], look_up, has_ended)

    def latest(self, runs: Sequence[WorkflowRun]) -> list[RunJobs]:
        """Each job's newest result among one commit's runs."""
        by_workflow = defaultdict(list)
        for run in worth_reading(runs):
            by_workflow[run.workflow_id].append((self.named(run), self.jobs_in(run)))
        found = (
            each
            for listed in by_workflow.values()
            for each in latest_jobs(listed, self._left_early)
        )
        return sorted(found, key=lambda each: each.run.id)

    def _as_needed(self, job: CiJob, run: WorkflowRun) -> CiJob:
        """With its true conclusion and workflow, and only the steps that will be asked for."""
        conclusion = "timed_out" if self._ran_out_of_time(job) else job.conclusion
        job = job.model_copy(update={"workflow_name": run.name, "conclusion": conclusion})
        steps = (each for each in job.steps if job.failed or each.conclusion == "skipped")
        return job.model_copy(update={"steps": tuple(steps)})

    def _ran_out_of_time(self, job: CiJob) -> bool:
        """A job that outlasts `timeout-minutes` is marked cancelled. An annotation says why."""

        def look_up() -> bool:
            notes = checks.annotations_of(self._github, job.id)
            return any(_OUT_OF_TIME in each.message for each in notes)

        if job.conclusion != "cancelled" or not job.failed_steps:
            return False
        return self._once(f"timed-out/{job.execution}", bool, look_up, keep=lambda _: True)

    def _once(
        self,
        key: str,
        kind: type[T],
        look_up: Callable[[], T],
        keep: Callable[[T], bool] | None = None,
    ) -> T:
        """`keep` says whether the answer will hold for later jobs too."""
        if key not in self._known:
            value = self._cache.get(key, kind) if self._cache and keep else None
            if value is None:
                value = look_up()
                if self._cache and keep and keep(value):
                    self._cache.put(key, kind, value)
            self._known[key] = value
        return self._known[key]  # type: ignore[return-value]
