"""What the same job did on the base branch, fetched when a failure needs it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from bot.ci.job_names import base_name, is_unstable
from bot.diagnosis.attribution import BaseResult, Witness
from bot.diagnosis.ci import symptoms
from bot.errors import BadInput, TryLater
from bot.evidence.change import Change
from bot.evidence.logs import Unread
from bot.evidence.reading import LastPass, Reader, raise_if_rate_limited, rules_of
from bot.evidence.runs import jobs_in
from bot.git.repository import GitFailed
from bot.github import actions
from bot.github.actions import CiJob, WorkflowRun

log = logging.getLogger(__name__)
# Runs for other events bear a branch's commit id while they test something else.
_TESTS_ITS_COMMIT = ("push", "schedule", "merge_group")


@dataclass(frozen=True)
class _Twins:
    """A job's shards at one commit. There may be none yet, while `run` goes on."""

    run: WorkflowRun
    jobs: tuple[CiJob, ...]


class Baselines:
    def __init__(self, change: Change, reader: Reader) -> None:
        self.awaited: set[int] = set()  # the runs whose end may change a verdict
        self.late = False  # whether a log that is needed may yet appear
        self.failed = False  # whether a lookup has
        self._change, self._context, self._reader = change, change.context, reader
        self._runs_of = cache(partial(actions.runs_of, self._context.github))
        self._jobs_in = cache(partial(jobs_in, self._context))
        self._results: dict[tuple[int, str], tuple[BaseResult, ...]] = {}

    def results(self, run: WorkflowRun, job: CiJob) -> tuple[BaseResult, ...] | None:
        """From each base back to the first conclusive one. None if the lookup failed."""
        key = (run.workflow_id, base_name(job.name))
        if key not in self._results and not self.failed:
            try:
                self._results[key] = tuple(self._look_up(run, job))
            except Exception as error:
                self._fail(error)
        return self._results.get(key)

    def last_pass(self, run: WorkflowRun, job: CiJob) -> CiJob | Unread | None:
        """The nearest run of the job that passed, and of the same shard if that did."""
        try:
            histories = [] if self.failed else self._change.base_histories[:1]
            for twins in (each for shas in histories for each in self._walk(shas, run, job)):
                if passed := [each for each in twins.jobs if each.conclusion == "success"]:
                    return max(passed, key=lambda each: each.name == job.name)
        except Exception as error:
            self._fail(error)
        return Unread("The base's jobs can't be listed.", late=True) if self.failed else None

    def _fail(self, error: Exception) -> None:
        """Whatever went wrong, the failures are still worth telling of, as unknown."""
        raise_if_rate_limited(error)
        self.failed = True
        expected = isinstance(error, BadInput | TryLater)
        log.warning("No baseline for %s: %s", self._change.sha, error, exc_info=not expected)
        if isinstance(error, GitFailed):
            self._context.mirror.discard_if_damaged()

    def _look_up(self, run: WorkflowRun, job: CiJob) -> Iterator[BaseResult]:
        for history in self._change.base_histories:
            for twins in self._walk(history, run, job):
                yield (result := self._result(twins, partial(self.last_pass, run, job)))
                if result.conclusive:
                    break

    def _walk(self, history: Sequence[str], run: WorkflowRun, job: CiJob) -> Iterator[_Twins]:
        name = base_name(job.name)
        for sha in history:
            runs = [each for each in self._runs_of(sha) if self._counts(each)]
            same = [each for each in runs if each.workflow_id == run.workflow_id]
            # Trunk may run the job in another workflow, but every workflow has its own "build".
            elsewhere = runs if " " in name and sha in self._change.bases else []
            for candidate in same or elsewhere:
                jobs = tuple(
                    each
                    for each in self._jobs_in(candidate)
                    if base_name(each.name) == name and not is_unstable(each.name)
                )
                if jobs or (same and candidate.conclusion is None):
                    yield _Twins(candidate, jobs)

    def _counts(self, run: WorkflowRun) -> bool:
        pull = self._change.pull
        if pull and (run.head_repo, run.head_branch) == (pull.head.repo, pull.head.ref):
            return False
        stacked = pull and (run.head_repo, run.head_branch) == (pull.base.repo, pull.base.ref)
        return run.event in _TESTS_ITS_COMMIT or bool(stacked and run.event == "pull_request")

    def _result(self, twins: _Twins, last_pass: LastPass) -> BaseResult:
        run, jobs = twins.run, twins.jobs
        running = not jobs or any(job.conclusion is None for job in jobs)
        if running:
            self.awaited.add(run.id)
        conclusive = not running and all(job.conclusion in ("success", "failure") for job in jobs)
        failures: dict[str, Witness] = {}
        tests: set[str] = set()
        for job in (each for each in jobs if each.failed):
            found = self._reader.read(job, self._jobs_in(run), last_pass)
            self.late |= isinstance(found, Unread) and found.late
            seen = [] if isinstance(found, Unread) else symptoms(found, rules_of(self._context))
            witness = Witness(run.head_sha, job.html_url)
            failures |= {each.key: witness for each in seen if each.key}
            tests |= {each.failure.test for each in seen if each.failure.test}
            conclusive &= bool(seen) and all(s.failure.test and not s.infrastructure for s in seen)
        telling = max(jobs, key=lambda job: job.conclusion != "success", default=run)
        return BaseResult(
            witness=Witness(run.head_sha, telling.html_url),
            current=self._change.is_current(run.head_sha),
            running=running,
            conclusive=conclusive,
            failures=failures,
            tests=frozenset(tests),
            landed=self._change.has_landed(run.head_sha),
        )
