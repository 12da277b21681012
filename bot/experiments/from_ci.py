"""What CI already knows: the tests that fail, how, where, and since when."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.ci import hardware, job_names
from bot.ci.errors import signature
from bot.ci.job_keys import JobKey
from bot.ci.matching import fingerprint
from bot.ci.onset import suspect_range
from bot.ci.results import JobResult, Status
from bot.config.runners import Runner
from bot.confirm.probe.model import DeviceKind, Request
from bot.diagnosis.diagnose import combine
from bot.diagnosis.finding import Finding
from bot.diagnosis.steps import is_machines
from bot.evidence.ci_history import CiHistory
from bot.evidence.logs import Unread
from bot.evidence.reading import rules_of
from bot.experiments.job_facts import with_packages, with_script
from bot.experiments.runners import RERUNS
from bot.experiments.tasks import ConfirmTask, JobRef
from bot.github.actions import CiJob
from bot.jobs.job import Context
from bot.logs.failure import Failure, Reading
from bot.logs.scripts import parse

_MOST_LOGS = 6  # of one commit
_MOST_TESTS = 10
_MOST_RED_RUNS = 12  # looked into, at a few calls each
_STEADY_PASSES = 3  # a flaky test's lucky pass is no place to start from
_GPUS: dict[str | None, DeviceKind] = {"CUDA": "cuda", "ROCm": "rocm", "XPU": "xpu", "MPS": "mps"}


@dataclass(frozen=True)
class FailedTests:
    """Tests that one job saw fail for one cause, the most telling first; or a step that did."""

    job: CiJob
    failures: tuple[Failure, ...]

    def request(self, base: str, head: str, runner: Runner) -> Request:
        """The question of whether `base..head` caused this."""
        tests = dict.fromkeys(failure.test for failure in self.failures if failure.test)
        lead = self.failures[0]
        request = Request(
            base,
            head,
            tuple(tests)[:_MOST_TESTS],
            lead.headline,
            dict(lead.environment),
            narrow="if-cheap",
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

    def task(
        self, context: Context, ci: CiHistory, request: Request, runner: Runner
    ) -> ConfirmTask:
        """The request, once its commits are settled, with all that the job's log adds to it."""
        lead = self.failures[0]
        step_name = " / ".join(filter(None, (self.job.name, lead.step)))
        for sha in (request.head, request.base):
            context.mirror.fetch_commit(sha)
        request = with_packages(context, ci, request, self.job)
        if runner is RERUNS:
            step = None if lead.test else lead.step
            request = replace(request, tests=request.tests or (step_name,))
            job = JobRef(self.job.run_id, self.job.name)
            return ConfirmTask(request=request, job=job, step=step, seen_in=self.job.id)
        request = with_script(context, ci, request, self.job, lead)
        if request.script and not request.tests:
            checks = [each.text for each in parse(request.script.text).checks]
            name = checks[0][:100] if len(checks) == 1 and "…" not in checks[0] else step_name
            request = replace(request, tests=(name,))
        return ConfirmTask(request=request)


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
    for job, finding in _findings(context, ci, jobs):
        if failures := tuple(failure for failure in finding.failures if failure.test):
            yield FailedTests(job, failures)


def failed_steps(context: Context, ci: CiHistory, jobs: Sequence[CiJob]) -> Iterator[FailedTests]:
    """Failures that name no test, but say enough to be known again, and are not the machine's."""
    for job, finding in _findings(context, ci, jobs):
        lead = finding.failures[0]
        by_machine = is_machines(Reading((lead,)), rules_of(context))
        if not (lead.test or by_machine) and signature(lead.headline):
            yield FailedTests(job, (lead,))


def _findings(
    context: Context, ci: CiHistory, jobs: Sequence[CiJob]
) -> Iterator[tuple[CiJob, Finding]]:
    for job in jobs[:_MOST_LOGS]:
        if not isinstance(readings := ci.readings(job), Unread):
            yield from ((job, each) for each in combine(readings, rules=rules_of(context)).findings)


def is_old(ci: CiHistory, seen: FailedTests, base: str) -> bool:
    """Whether the job's last result up to the base has every one of these failures."""
    key = JobKey.of(ci.runs.run(seen.job.run_id).workflow_id, seen.job.name, seen.job.labels)
    key = ci.counterpart(key, base)
    results = (each for sha in ci.before(base) for each in ci.at(sha, key) if each.has_result)
    last = next(results, None)
    singly = (replace(seen, failures=(each,)) for each in seen.failures)
    return last is not None and all(_status(last, each) is Status.FAILED for each in singly)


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
    statuses = {
        result.status_of(each.test) if each.test else result.status_of_step(each.step)
        for each in seen.failures
    }
    return Status.PASSED if statuses == {Status.PASSED} else Status.UNKNOWN
