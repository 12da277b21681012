"""Which two CI jobs an experiment re-runs, and what CI has already seen of the test."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise, takewhile

from bot.ci.errors import Match, match_lines
from bot.ci.job_keys import JobKey
from bot.ci.results import JobResult, State
from bot.confirm.probe.model import Run
from bot.confirm.probe.packages import moved
from bot.confirm.reruns import TrunkRecord
from bot.errors import BadInput
from bot.evidence.ci_history import CiHistory
from bot.experiments.rerun_samples import Sampler
from bot.experiments.runners import is_listed
from bot.experiments.tasks import ConfirmTask, JobRef, RerunPlan
from bot.github.actions import CiJob, WorkflowRun
from bot.jobs.job import Context

_OLDEST = timedelta(days=30)  # GitHub's limits
_MOST_ATTEMPTS = 51
_LONGEST_RECORD = 12
_MOST_SHARDS = 20


def why_not_again(run: WorkflowRun) -> str | None:
    """As the end of a sentence about the run."""
    if run.created_at and datetime.now(UTC) - run.created_at > _OLDEST:
        return f"is over {_OLDEST.days} days old, and GitHub re-runs none that old"
    return (
        "has been re-run as often as GitHub allows" if run.run_attempt >= _MOST_ATTEMPTS else None
    )


class Planner:
    def __init__(self, context: Context, task: ConfirmTask) -> None:
        self._context, self._task, self._request = context, task, task.request
        self._ci = CiHistory(context, context.github.repo.default_branch)
        self._sampler = Sampler(context, task)

    def planned(self, on_pull: bool) -> ConfirmTask:
        """The task with its plan. Raises BadInput if head's job can't be re-run."""
        run, job = self._at_head()
        trunk = self._context.github.repo.default_branch
        is_proposed = run.event.startswith("pull_request") or (
            on_pull and not self._context.policy.is_shared(run.head_branch, trunk)
        )
        if not (is_proposed or is_listed(self._context, job)):
            raise BadInput(
                f"No runner stands in for `{job.title}`, and Sheriff re-runs a job on "
                f"`{run.head_branch}` only if it is listed, as the jobs that need it may deploy. "
                "If that is safe, its operator can add this to the repository's settings in "
                f"{self._context.environment.settings_file}: "
                f"`confirmation: {{rerun_on_trunk: [{json.dumps(job.title)}]}}`."
            )
        key = JobKey.of(run.workflow_id, job.name, job.labels)
        key = self._ci.counterpart(key, self._request.base)
        at_base = next(iter(self._ci.at(self._request.base, key)), None)
        # The lead is a test that the base has and does not fail, if there is one.
        test, *others = sorted(
            self._request.tests,
            key=lambda test: (
                self._outcome(at_base, test) is False,
                not self._has_test(self._request.base, test),
            ),
        )
        base = self._shard_of(at_base, job, test) if at_base and at_base.shards else None
        obstacle = self._obstacle(at_base, base, test)
        is_unlisted = base and not obstacle and not is_listed(self._context, base)
        if is_unlisted:
            obstacle = "Sheriff did not re-run the base, as the jobs that need this one may deploy."
        plan = RerunPlan(
            job.title,
            JobRef(run.id, job.name),
            JobRef(base.run_id, base.name) if base and not obstacle else None,
            replace(self._record(key, test, job, base), obstacle=obstacle),
            unlisted=base.title if base and is_unlisted else None,
        )
        passed = {*self._request.passed_in_ci} - {self._request.base}
        passed |= {self._request.base} if self._outcome(at_base, test) else set()
        request = replace(self._request, tests=(test, *others), passed_in_ci=tuple(sorted(passed)))
        return self._task.model_copy(update={"plan": plan, "request": request})

    def _at_head(self) -> tuple[WorkflowRun, CiJob]:
        """The job that was seen to fail may be a later commit's."""
        assert self._task.job
        run, head = self._ci.runs.run(self._task.job.run_id), self._request.head
        job = next((e for e in self._ci.runs.jobs_in(run) if e.name == self._task.job.name), None)
        if job and run.head_sha == head:
            return run, job
        key = job and JobKey.of(run.workflow_id, job.name, job.labels)
        for result in self._ci.at(head, key) if key else ():
            if job and result.shards:
                shard = self._shard_of(result, job, self._request.tests[0])
                return self._ci.runs.run(shard.run_id), shard
        raise BadInput(f"CI has no run of `{self._task.job.name}` at `{head[:7]}` to re-run.")

    def _shard_of(self, result: JobResult, like: CiJob, test: str) -> CiJob:
        """The one that ran the test, which may not be the one that had it elsewhere."""
        own = (self._ci.jobs[each.url] for each in result.shards)
        shards = sorted(own, key=lambda each: each.name != like.name)
        run, name = self._ci.runs.run(result.run.id), self._sampler.name_at(result.sha, test)
        for shard in shards[:_MOST_SHARDS] if len(shards) > 1 else ():
            alone = self._sampler.alone(run, shard) if shard.conclusion else None
            if alone and (alone.shows_run_of(name) or self._sampler.result(alone, test).failing):
                return shard
        return shards[0]

    def _obstacle(self, at_base: JobResult | None, base: CiJob | None, test: str) -> str | None:
        if at_base is None or base is None:
            return f"CI has no run of this job at the base, `{self._request.base[:7]}`."
        run = self._ci.runs.run(base.run_id)
        if why := why_not_again(run):
            return f"The base's run {why}."
        if self._fails_in_a_twin(at_base, test):
            return "At the base it fails in a job of a like name, which may be another shard."
        if base.conclusion and self._sampler.may_have_moved(run, base):
            alone, name = self._sampler.alone(run, base), self._sampler.name_at(base.head_sha, test)
            if not (alone.shows_run_of(name) or self._sampler.result(alone, test).failing):
                return "The base's logs don't show which shard ran it. They would without `-q`."
        return None

    def _fails_in_a_twin(self, result: JobResult, test: str) -> bool:
        fails = (self._sampler.result(e, test).failing for e in self._ci.failed_twins(result))
        return not self._sampler.result(result, test).failing and any(fails)

    def _record(self, key: JobKey, test: str, failed: CiJob, base: CiJob | None) -> TrunkRecord:
        if not self._has_test(self._request.base, test):
            return TrunkRecord(lacks_test=True)
        history = list(islice(self._history(key, test), _LONGEST_RECORD))
        outcomes = [passed for _, passed in history]
        is_at_base = bool(history) and history[0][0] == self._request.base
        began, ended = base and base.started_at, failed.completed_at
        is_fresh = is_at_base and outcomes[0] and began and ended and began > ended
        return TrunkRecord(
            passes=len(list(takewhile(bool, outcomes))),
            failures=len(list(takewhile(lambda passed: not passed, outcomes))) if is_at_base else 0,
            is_erratic=any(later and not earlier for later, earlier in pairwise(outcomes)),
            is_edited=test.partition("::")[0] in self._sampler.changed_files,
            is_fresh=bool(is_fresh and base and self._is_a_pass(base, test)),
        )

    def _is_a_pass(self, job: CiJob, test: str) -> bool:
        """By its own log, and with the packages of the job that failed."""
        wanted = Run("compare", self._request.base, (test,))
        seen = self._sampler.observe(wanted, self._ci.runs.run(job.run_id), job)
        return seen.result(test).status == "passed" and not moved(
            seen.packages, self._request.installed
        )

    def _history(self, key: JobKey, test: str) -> Iterator[tuple[str, bool]]:
        """Commits and whether the test passed, newest first. A first attempt counts too."""
        for sha in takewhile(
            lambda sha: self._has_test(sha, test), self._ci.before(self._request.base)
        ):
            for result in self._ci.at(sha, key)[:1]:
                outcomes = [self._outcome(result, test)]
                if (run := self._ci.runs.run(result.run.id)).run_attempt > 1:
                    first = run.model_copy(update={"run_attempt": 1, "conclusion": "failure"})
                    failed = (job for job in self._ci.in_run(first).shards(key) if job.failed)
                    outcomes += (self._outcome(self._sampler.alone(first, e), test) for e in failed)
                yield from ((sha, each) for each in dict.fromkeys(outcomes) if each is not None)

    def _outcome(self, result: JobResult | None, test: str) -> bool | None:
        """True for a pass, and False for the very failure in question."""
        if result is None or result.state is State.RUNNING:
            return None
        found, wanted = self._sampler.result(result, test), self._request.headline
        if found.failing and wanted and match_lines(wanted, found.headline) is Match.SAME:
            return False
        return (
            True if found.status == "passed" and not self._fails_in_a_twin(result, test) else None
        )

    def _has_test(self, sha: str, test: str) -> bool:
        """False only if head's file for it names the test, and that commit's does not."""
        repository = self._context.mirror.repository

        def defines(commit: str) -> bool:
            file, _, rest = self._sampler.name_at(commit, test).partition("::")
            function = re.escape(rest.partition("[")[0].rpartition("::")[2])
            source = repository.read_text(commit, file) if rest and file.endswith(".py") else None
            return bool(source and re.search(rf"\bdef {function}\b", source))

        return defines(sha) or not defines(self._request.head)
