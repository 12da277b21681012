"""Results of CI jobs, read from their steps' logs with no GitHub between."""

from dataclasses import replace
from io import BytesIO

from bot.ci.comparison import Baseline
from bot.ci.job_keys import JobKey
from bot.ci.results import JobResult, RunResult, State
from bot.ci.workload import GreenRun, compared
from bot.diagnosis.assessment import CiFacts, FailedJob, assess
from bot.diagnosis.diagnose import read
from bot.evidence.check_results import check_result, with_log
from bot.github.actions import CiJob
from bot.logs.job_log import read_passed_job
from bot.logs.steps import FailedStep
from tests.actions import EXIT, as_job, printed

RUN = RunResult("ci", "runs/1", State.FAILED, "ci.yml", "pull_request", id=1)
PASS = "===== 3 passed in 0.10s =====\n"
DRIVER = f"$ nvidia-smi\nFailed to initialize NVML: Driver/library version mismatch\n{EXIT}"


def pytest_log(**errors):
    """Of a whole run, in which each of these tests failed with its error."""
    lines = "".join(f"FAILED test_all.py::{test} - {error}\n" for test, error in errors.items())
    total = f"=== {len(errors)} failed, 2 passed in 0.10s ===\n"
    return f"=== short test summary info ===\n{lines}{total}{EXIT}"


def shard(steps, name="test", url="runs/1/job/1", run=RUN, conclusion=None):
    """`steps` have ended. A string is the log of the job's one step, which runs pytest."""
    ended, log, listed = as_job([printed(steps, "pytest")] if isinstance(steps, str) else steps)
    job = CiJob(
        id=1,
        run_id=run.id,
        name=name,
        workflow_name=run.title,
        head_sha="",
        html_url=url,
        conclusion=conclusion or ended,
        steps=listed,
    )
    check, stream = check_result(job, run), BytesIO(log.encode())
    if not job.failed:
        return replace(check, account=read_passed_job(stream).account)
    failed = [
        FailedStep(each.name, each.started_at, each.completed_at) for each in job.failed_steps
    ]
    return with_log(check, job, read(stream, failed_steps=failed), ())


def result(*shards, sha="head", **facts):
    shards = tuple(each if hasattr(each, "steps") else shard(each) for each in shards)
    return JobResult(JobKey(1, "test"), sha, shards[0].run if shards else RUN, shards, **facts)


def settled(job, green=None, tests=None):
    """With its gaps checked against a green result, as gathering does."""
    accounts = green and [each.account for each in green.shards]
    return compared(job, tests or {}, green and GreenRun(accounts, frozenset(), tests or {}))


def baseline(*shards, sha="base", **facts):
    return Baseline(settled(result(*shards, sha=sha)), **facts)


def failed_job(head, *baselines, **facts):
    return FailedJob(
        settled(head if isinstance(head, JobResult) else result(head)), baselines, **facts
    )


def assessed(*failed, others=(), blame=None):
    jobs = (*(each for job in failed for each in job.result.shards), *others)
    return assess(
        CiFacts(jobs, runs=(RUN,), failed=failed), lambda finding: replace(finding, blame=blame)
    )
