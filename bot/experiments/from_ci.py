"""What CI already knows: the tests that fail, how, where, and since when."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.ci import hardware, job_names
from bot.ci.job_keys import JobKey
from bot.ci.matching import fingerprint
from bot.ci.onset import suspect_range
from bot.ci.results import JobResult, Status
from bot.config.runners import Runner, runner_for
from bot.confirm.probe.model import DeviceKind, Request
from bot.diagnosis.diagnose import combine
from bot.evidence.ci_history import CiHistory
from bot.evidence.logs import Unread
from bot.evidence.reading import rules_of
from bot.github.actions import CiJob
from bot.jobs.job import Context
from bot.logs.failure import Failure

_MOST_LOGS = 6  # of one commit
_MOST_TESTS = 10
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
        machine = self.job.name, self.job.labels  # a pass on other hardware clears nobody
        request = replace(
            request,
            architecture=hardware.architecture(*machine),
            gpu_count=hardware.gpu_count(*machine),
        )
        gpu = _GPUS.get(job_names.device_kind(self.job.name, self.job.labels))
        if gpu and runner.device not in (None, gpu):  # it can convict there, but never acquit
            return replace(request, architecture=request.architecture or gpu)
        return replace(request, device=gpu)


def runner_of(context: Context, job: CiJob) -> Runner | None:
    """A runner's globs may be written with the workflow's name in front, or without."""
    runners = context.config.runners
    fitting = [runner_for(name, runners) for name in (job.title, job.name)]
    return next((runner for runner in runners if runner in fitting), None)


def failed_jobs(ci: CiHistory, sha: str) -> list[CiJob]:
    """A commit's. Those that count come first, and one shard of each job before the others."""
    shards = (
        [job for job in jobs if job.failed] for e in ci.latest(sha) for jobs in e.by_key.values()
    )
    ranked = [(rank, job) for jobs in shards for rank, job in enumerate(jobs)]
    ranked.sort(key=lambda pair: (job_names.is_unstable(pair[1].title), pair[0]))
    return [job for _, job in ranked]


def failed_tests(context: Context, ci: CiHistory, jobs: Sequence[CiJob]) -> Iterator[FailedTests]:
    """By job and cause. Logs are read only as far as they are wanted."""
    for job in jobs[:_MOST_LOGS]:
        readings = ci.readings(job)
        if not isinstance(readings, Unread):
            for finding in combine(readings, rules=rules_of(context)).findings:
                if failures := tuple(failure for failure in finding.failures if failure.test):
                    yield FailedTests(job, failures)


def seeded(request: Request, ci: CiHistory, seen: FailedTests, line: Sequence[str]) -> Request:
    """The request, with CI's results at these earlier commits and the base that they suggest.

    `line` is newest first, and is read back to where the tests passed steadily.
    """
    key = JobKey.of(ci.runs.run(seen.job.run_id).workflow_id, seen.job.name, seen.job.labels)
    runs = {run.head_sha: run for run in reversed(ci.on_branch(key.workflow)) if run.conclusion}
    known: dict[str, Status] = {}

    def statuses() -> Iterator[tuple[str, Status]]:
        red_runs = 0
        for run in (runs[sha] for sha in line if sha in runs):
            red_runs += run.conclusion != "success"
            if run.conclusion == "success" or red_runs <= _MOST_RED_RUNS:
                known[run.head_sha] = _status(ci.result(ci.in_run(run), key), seen)
                yield run.head_sha, known[run.head_sha]

    suspects = suspect_range(request.head, statuses(), passes=_STEADY_PASSES)
    return replace(
        request,
        base=suspects.green or request.base,
        passed_in_ci=tuple(sha for sha, status in known.items() if status is Status.PASSED),
        failed_in_ci=tuple(sha for sha, status in known.items() if status is Status.FAILED),
    )


def _status(result: JobResult, seen: FailedTests) -> Status:
    """A commit at which the tests fail in another way says nothing of this failure."""
    wanted = {fingerprint(failure) for failure in seen.failures} - {None}
    if any(each.key in wanted for each in result.failures):
        return Status.FAILED
    passed = all(result.status_of(each.test or "") is Status.PASSED for each in seen.failures)
    return Status.PASSED if passed else Status.UNKNOWN
