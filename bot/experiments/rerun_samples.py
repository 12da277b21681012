"""What one execution of a CI job says of the failure in question."""

from dataclasses import dataclass
from functools import cached_property

from bot.ci.errors import is_same_kind
from bot.ci.job_keys import JobKey, may_be_shards
from bot.ci.matching import stable_id
from bot.ci.results import JobFailure, JobResult, State, Status
from bot.confirm.probe.decision.renames import name_at
from bot.confirm.probe.model import Observation, Result, Run
from bot.errors import TryLater
from bot.evidence.ci_history import CiHistory
from bot.evidence.latest import RunJobs
from bot.experiments.job_facts import packages_of
from bot.experiments.tasks import ConfirmTask
from bot.github.actions import CiJob, WorkflowRun
from bot.history.revisions import changed_files
from bot.jobs.job import Context


@dataclass(frozen=True)
class Sampler:
    context: Context
    task: ConfirmTask

    def observe(self, wanted: Run, run: WorkflowRun, job: CiJob) -> Observation:
        """Of a job that has ended. Raises TryLater while its log is late."""
        ci = self._history()
        result = self.alone(run, job)
        if result.shards[0].provisional:
            raise TryLater("The re-run's log can't be had yet.")
        is_unsure = wanted.commit != self.task.request.head and self.may_have_moved(run, job)
        results = tuple(self.result(result, test, is_unsure) for test in wanted.tests)
        packages = packages_of(self.context, ci, job) if result.has_result else {}
        return Observation(wanted, results=results, packages=packages)

    def _is_sharded(self, run: WorkflowRun, job: CiJob) -> bool:
        key = JobKey.of(run.workflow_id, job.name, job.labels)
        by_key = self._history().in_run(run).by_key
        return len(by_key.get(key, ())) > 1 or any(may_be_shards(other, key) for other in by_key)

    def may_have_moved(self, run: WorkflowRun, job: CiJob) -> bool:
        """Whether a test may be in another shard at the base than at head."""
        edits_tests = any("test" in path for path in self.changed_files)
        return edits_tests and self.task.step is None and self._is_sharded(run, job)

    @cached_property
    def changed_files(self) -> frozenset[str]:
        request = self.task.request
        start = request.merge_base or request.base
        return changed_files(self.context.mirror.repository, start, request.head)

    def alone(self, run: WorkflowRun, job: CiJob) -> JobResult:
        """The job without its other shards, and with its log read even if it passed."""
        ci, key = self._history(), JobKey.of(run.workflow_id, job.name, job.labels)
        last_pass = (key, self.task.request.base)
        return ci.with_coverage(ci.result(RunJobs(run, (job,)), key, last_pass), last_pass)

    def result(self, of: JobResult, test: str, is_unsure: bool = False) -> Result:
        """With `is_unsure`, a pass counts only if the log shows that the test was this shard's."""
        if of.state is State.CANCELLED:
            return Result(test, "unfinished", "the job was cancelled")
        step, name = self.task.step, self.name_at(of.sha, test)
        if failures := [each.failure for each in of.failures if self._is_about(each, name)]:
            wanted = self.task.request.headline or ""
            failure = max(failures, key=lambda each: is_same_kind(wanted, each.headline))
            if step is None and stable_id(failure.test) != stable_id(name):
                return Result(test, "unfinished", f"it fails there as {failure.test}")
            return Result(test, "failed", failure.headline, "\n".join(failure.context))
        status = of.status_of(name) if step is None else of.status_of_step(step)
        if status is Status.PASSED and (not is_unsure or of.shows_run_of(name)):
            is_lucky = any(
                stable_id(e) == stable_id(name) for s in of.shards for e in s.flaky_tests
            )
            lucky = Result(test, "unfinished", "it passed only on a retry")
            return lucky if is_lucky else Result(test, "passed")
        other = next((each.failure.headline for each in of.failures), None)
        why = (
            f"the job failed without running it ({other})" if other else "the log does not show it"
        )
        return Result(test, "unfinished", why)

    def name_at(self, sha: str, test: str) -> str:
        request = self.task.request
        return name_at(request, request.head if sha == request.head else request.base, test)

    def _is_about(self, found: JobFailure, test: str) -> bool:
        """The same error under other parameters may be the same case, since ids can shift."""
        if self.task.step is not None:
            return not (found.infrastructure or found.minor)
        if stable_id(found.test) == stable_id(test):
            return True
        is_sibling = (found.test or "").partition("[")[0] == test.partition("[")[0]
        is_other = found.test not in self.task.request.tests
        wanted = self.task.request.headline or ""
        return is_sibling and is_other and is_same_kind(wanted, found.failure.headline)

    def _history(self) -> CiHistory:
        """A new one for each execution, as each remembers one result for a run."""
        return CiHistory(self.context, self.context.github.repo.default_branch)
