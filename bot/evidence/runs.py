"""A run's jobs, at no cost once the run has ended."""

from bot.github import actions, checks
from bot.github.actions import CiJob, WorkflowRun
from bot.jobs.job import Context

_OUT_OF_TIME = "exceeded the maximum execution time"


def jobs_in(context: Context, run: WorkflowRun) -> list[CiJob]:
    """Those of the run's latest attempt, less the skipped."""
    key = f"jobs/{run.id}/{run.run_attempt}"
    if (known := context.cache.get(key, list[CiJob])) is not None:
        return known
    listed = actions.jobs_in(context.github, run.id, run.run_attempt)
    jobs = [_slimmed(job) for job in listed if job.conclusion != "skipped"]
    if not any(job.failed for job in jobs):  # or else fail-fast is the likely reason to cancel
        jobs = [_with_timeout(context, job) for job in jobs]
    if run.conclusion and all(job.conclusion for job in jobs):
        context.cache.put(key, list[CiJob], jobs)
    return jobs


def _slimmed(job: CiJob) -> CiJob:
    return job.model_copy(update={"steps": tuple(filter(None, [job.failing_step]))})


def _with_timeout(context: Context, job: CiJob) -> CiJob:
    """A job that outlasts `timeout-minutes` is marked cancelled; only an annotation says why."""
    if job.conclusion != "cancelled" or not job.failing_step:
        return job
    key = f"timed-out/{job.execution}"
    if (timed_out := context.cache.get(key, bool)) is None:
        notes = checks.annotations_of(context.github, job.id)
        timed_out = context.cache.put(key, bool, any(_OUT_OF_TIME in n.message for n in notes))
    return job.model_copy(update={"conclusion": "timed_out"}) if timed_out else job
