"""What CI already knows: the tests that fail, how, where, and since when."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from bot.ci import job_names
from bot.ci.fingerprint import fingerprint
from bot.config.runners import Runner, runner_for
from bot.confirm.hardware import on_hardware_of
from bot.confirm.probe.model import DeviceKind, Request
from bot.diagnosis.diagnose import combine
from bot.evidence.logs import Unread
from bot.evidence.reading import readings_of, rules_of
from bot.github import actions, past
from bot.github.actions import CiJob
from bot.jobs.job import Context
from bot.logs.failure import Failure

_MOST_LOGS = 6  # of one commit
_MOST_TESTS = 10
_MOST_RUNS = 300  # listed, at a call for each hundred
_MOST_RED_RUNS = 12  # looked into, at a few calls each
_STEADY_PASSES = 3  # a flaky test's lucky pass is no place to start from
_GPUS: dict[str | None, DeviceKind] = {"CUDA": "cuda", "ROCm": "rocm", "XPU": "xpu", "MPS": "mps"}


@dataclass(frozen=True)
class FailedTests:
    """Tests that one job saw fail for one cause, the most telling first."""

    job: CiJob
    failures: tuple[Failure, ...]

    def request(self, base: str, head: str, runner: Runner) -> Request:
        """The question of whether `base..head` caused this."""
        tests = dict.fromkeys(failure.test for failure in self.failures if failure.test)
        lead = self.failures[0]
        request = Request(
            base, head, tuple(tests)[:_MOST_TESTS], lead.headline, dict(lead.environment)
        )
        request = on_hardware_of(" ".join([self.job.name, *self.job.labels]), request)
        gpu = _GPUS.get(job_names.device_kind(self.job.name, self.job.labels))
        if gpu and runner.device not in (None, gpu):  # it can convict there, but never acquit
            return replace(request, architecture=request.architecture or gpu)
        return replace(request, device=gpu)


def runner_of(context: Context, job: CiJob) -> Runner | None:
    """A runner's globs may be written with the workflow's name in front, or without."""
    runners = context.config.runners
    fitting = [runner_for(name, runners) for name in (job.title, job.name)]
    return next((runner for runner in runners if runner in fitting), None)


def failed_jobs(context: Context, sha: str) -> list[CiJob]:
    """Those that count come first, and one shard of each job comes before the others."""
    shards: dict[str, list[CiJob]] = {}
    for job in actions.jobs_of(context.github, sha):
        if job.failed:
            shards.setdefault(job_names.base_name(job.title), []).append(job)
    ranked = [(rank, job) for jobs in shards.values() for rank, job in enumerate(jobs)]
    ranked.sort(key=lambda pair: (job_names.is_unstable(pair[1].title), pair[0]))
    return [job for _, job in ranked]


def sightings(context: Context, jobs: Sequence[CiJob]) -> Iterator[FailedTests]:
    """Logs are read only as far as they are wanted."""
    for job in jobs[:_MOST_LOGS]:
        readings = readings_of(context, job)
        if not isinstance(readings, Unread):
            for finding in combine(readings, rules=rules_of(context)).findings:
                if failures := tuple(failure for failure in finding.failures if failure.test):
                    yield FailedTests(job, failures)


def history(
    context: Context, seen: FailedTests, branch: str, line: Sequence[str]
) -> dict[str, bool]:
    """Whether CI passed at these commits, newest first, back to where it passed steadily.

    A commit is left out if the job did not run there, or failed in another way.
    """
    workflow = actions.run(context.github, seen.job.run_id).workflow_id
    listed = islice(past.runs_on(context.github, workflow, branch), _MOST_RUNS)
    runs = {run.head_sha: run for run in reversed(list(listed)) if run.conclusion}
    results: dict[str, bool] = {}
    red_runs = 0
    for run in (runs[sha] for sha in line if sha in runs):
        if run.conclusion == "success":
            results[run.head_sha] = True
        elif (red_runs := red_runs + 1) <= _MOST_RED_RUNS:
            passed = _passed(context, seen, run.id)
            results |= {} if passed is None else {run.head_sha: passed}
        if _ends_steadily(results):
            break
    return results


def last_good(results: dict[str, bool]) -> str | None:
    """The newest of the passes that come before every failure, or failing that, the oldest pass."""
    commits = list(results)
    first_failure = max((at for at, sha in enumerate(commits) if not results[sha]), default=-1)
    passes = [sha for sha in commits if results[sha]]
    return next(iter(commits[first_failure + 1 :] or passes[-1:]), None)


def _ends_steadily(results: dict[str, bool]) -> bool:
    return sum(list(results.values())[-_STEADY_PASSES:]) == _STEADY_PASSES


def _passed(context: Context, seen: FailedTests, run_id: int) -> bool | None:
    name = job_names.base_name(seen.job.name)
    listed = actions.jobs_in(context.github, run_id)
    shards = [job for job in listed if job_names.base_name(job.name) == name]
    if shards and all(job.conclusion == "success" for job in shards):
        return True
    failed = sorted((job for job in shards if job.failed), key=lambda j: j.name != seen.job.name)
    wanted = {fingerprint(failure) for failure in seen.failures} - {None}
    found = (fingerprint(each) for s in sightings(context, failed[:2]) for each in s.failures)
    return False if any(each in wanted for each in found) else None
