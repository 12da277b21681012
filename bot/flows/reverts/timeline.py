"""CI's results along trunk as they stand now, fetched only as far back as they are wanted."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import islice

from bot.ci.job_names import base_name, is_unstable, sounds_like_summary
from bot.diagnosis.ci import Symptom, symptoms
from bot.evidence.landings import fetch_trunk
from bot.evidence.logs import Unread
from bot.evidence.reading import Reader, rules_of
from bot.evidence.runs import jobs_in
from bot.evidence.unstable import UnstableJobs
from bot.github import past
from bot.github.actions import CiJob, WorkflowRun
from bot.github.heads import is_trunks
from bot.jobs.job import Context
from bot.logs.failure import Failure
from bot.trunk.breakage import Breakage, JobHealth, standing
from bot.trunk.results import FailedShard, Result, TrunkCommits, TrunkFailure

_MOST_COMMITS = 1000
_MOST_RUNS = 100  # of a workflow: one call
_RUN_ITSELF = ""  # in place of a job's name
_RUN_FAILED = "The workflow failed with no failed job to show for it. Its page names the mistake."


class Timeline:
    def __init__(self, context: Context) -> None:
        self.late = False  # whether a log that is needed may yet appear
        self.failed_jobs: dict[str, CiJob] = {}  # behind each place's address
        self._context, self._reader = context, Reader(context)
        self._unstable = UnstableJobs(context)
        self._jobs_in = cache(partial(jobs_in, context))
        self._runs = cache(self._list_runs)
        self._result = cache(self._read)

    @cached_property
    def tip(self) -> str:
        return fetch_trunk(self._context, self._context.github)

    @cached_property
    def line(self) -> TrunkCommits:
        window = ("--first-parent", f"--max-count={_MOST_COMMITS}", self.tip, "--")
        return TrunkCommits(self._context.mirror.repository.run("rev-list", *window).text.split())

    def signs_in(self, workflow: int, run_id: int) -> list[TrunkFailure]:
        """None, unless the run tested a commit of trunk."""
        runs = [run for run in self._runs(workflow) if run.id == run_id]
        results = (self._result(run, name) for run in runs for name in self._failed_in(run))
        return [sign for result in results if result for sign in result.signs.values()]

    def since(self, place: FailedShard) -> list[Result]:
        """That job's results, newest first, down to the one at `place`."""
        return list(self._results(place, earlier=False))

    def before(self, place: FailedShard) -> Iterator[Result]:
        return self._results(place, earlier=True)

    def standings(self, breakage: Breakage) -> list[JobHealth]:
        return [standing(each, breakage.identity, self.since(each.last)) for each in breakage.spots]

    def _results(self, place: FailedShard, earlier: bool) -> Iterator[Result]:
        mark = self.line.order(place.sha, place.run_id)
        runs = (run for run in self._runs(place.workflow) if (self._order(run) > mark) == earlier)
        return filter(None, (self._result(run, place.job) for run in runs))

    def _list_runs(self, workflow: int) -> list[WorkflowRun]:
        github = self._context.github
        listed = islice(past.runs_on(github, workflow, github.repo.default_branch), _MOST_RUNS)
        runs = [run for run in listed if is_trunks(github, run)]
        return sorted((run for run in runs if run.head_sha in self.line), key=self._order)

    def _order(self, run: WorkflowRun) -> tuple[int, int]:
        return self.line.order(run.head_sha, run.id)

    def _failed_in(self, run: WorkflowRun) -> list[str]:
        names = (base_name(job.name) for job in self._jobs_in(run) if job.failed)
        return list(dict.fromkeys(names)) or [_RUN_ITSELF]

    def _shards(self, run: WorkflowRun, name: str) -> list[CiJob]:
        jobs = self._jobs_in(run)
        return [job for job in jobs if base_name(job.name) == name and not is_unstable(job.name)]

    def _read(self, run: WorkflowRun, name: str) -> Result | None:
        """None if the job had no part in the run."""
        blank = partial(Result, run.head_sha, run.id)
        shards = self._shards(run, name)
        if not shards and run.conclusion is None:
            return blank(complete=False, running=True)
        if not shards:
            return self._of_run_itself(run) if name == _RUN_ITSELF else None
        signs: dict[str, TrunkFailure] = {}
        complete = all(job.failed or job.conclusion == "success" for job in shards)
        for job in (each for each in shards if each.failed and not self._may_fail(run, each)):
            found = self._symptoms(run, job)
            complete &= bool(found)
            self.failed_jobs[job.html_url] = job
            where = (run.head_sha, run.id, job.title, job.html_url, job.runner_name)
            for sign in (
                TrunkFailure(each, FailedShard(run.workflow_id, name, *where)) for each in found
            ):
                signs.setdefault(sign.identity, sign)
        return blank(signs, complete, running=any(job.conclusion is None for job in shards))

    def _of_run_itself(self, run: WorkflowRun) -> Result:
        jobs, where = self._jobs_in(run), (run.head_sha, run.id, run.name or run.path, run.html_url)
        if run.conclusion in ("failure", "startup_failure") and not any(j.failed for j in jobs):
            sign = TrunkFailure(
                _unexplained(_RUN_FAILED), FailedShard(run.workflow_id, _RUN_ITSELF, *where)
            )
            return Result(run.head_sha, run.id, {sign.identity: sign})
        return Result(run.head_sha, run.id, complete=bool(jobs))

    def _may_fail(self, run: WorkflowRun, job: CiJob) -> bool:
        """`continue-on-error` shows only in a run that passes, so a recent one is asked too."""
        passed = (each for each in self._earlier(run) if each.conclusion == "success")
        return self._unstable.include(run, job) or any(
            twin.failed and twin.name == job.name
            for each in islice(passed, 1)
            for twin in self._jobs_in(each)
        )

    def _earlier(self, run: WorkflowRun) -> list[WorkflowRun]:
        """The few that may speak for this one, nearest first."""
        runs = (
            each for each in self._runs(run.workflow_id) if self._order(each) > self._order(run)
        )
        return list(islice(runs, self._context.policy.diagnosis.baseline_commits))

    def _symptoms(self, run: WorkflowRun, job: CiJob) -> list[Symptom]:
        """None for a failure that only repeats others, or that can't be read yet."""
        siblings = self._jobs_in(run)
        found = self._reader.read(job, siblings, partial(self._last_pass, run, job))
        if isinstance(found, Unread) and found.late:
            self.late = True
            return []
        readings = found.reports if isinstance(found, Unread) else found
        seen = symptoms(readings, rules_of(self._context))
        if _repeats_others(job, siblings) and not any(each.failure.test for each in seen):
            return []
        if job.conclusion == "timed_out" and not any(each.is_telling for each in seen):
            return [_unexplained("The job ran out of time.")]
        reason = found.reason if isinstance(found, Unread) else "Its log shows no error."
        return seen or [_unexplained(f"The job failed. {reason}")]

    def _last_pass(self, run: WorkflowRun, job: CiJob) -> CiJob | None:
        runs = self._earlier(run)
        twins = (twin for each in runs for twin in self._shards(each, base_name(job.name)))
        return next((twin for twin in twins if twin.conclusion == "success"), None)


def _repeats_others(job: CiJob, siblings: Sequence[CiJob]) -> bool:
    """A job like "all green" fails because another did not pass."""
    others = (each for each in siblings if not sounds_like_summary(each.name))
    return sounds_like_summary(job.name) and any(
        each.conclusion not in (None, "success") for each in others
    )


def _unexplained(sentence: str) -> Symptom:
    return Symptom(Failure(sentence, 0, (sentence,)), cause=None, key=None, infrastructure=False)
