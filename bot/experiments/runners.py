"""Which runner stands in for a CI job."""

from bot.config.runners import Runner, matches_any
from bot.evidence.ci_history import CiHistory
from bot.github.actions import CiJob
from bot.jobs.job import Context

# Where none does, the job itself is run again. No runner in config.yaml can have these values.
RERUNS = Runner(name="reruns").model_copy(update={"name": "CI re-runs", "backend": "rerun"})


def runners_of(context: Context) -> list[Runner]:
    """Those that this repository may use."""
    return [each for each in context.config.runners if each.serves(context.github.name)]


def runner_of(context: Context, ci: CiHistory, job: CiJob) -> Runner | None:
    """A runner's globs may be written with the workflow's name in front, or without."""
    for runner in runners_of(context):
        if matches_any((job.title, job.name), runner.jobs) and (
            matches_any((job.workflow_name or "",), runner.workflows)
            or matches_any((ci.runs.run(job.run_id).file,), runner.workflows)
        ):
            return runner
    return None


def is_listed(context: Context, job: CiJob) -> bool:
    """Whether the operator has said that the job, and all that needs it, is safe to re-run."""
    return matches_any((job.title, job.name), context.policy.confirmation.rerun_on_trunk)


def unasked_runner_of(context: Context, ci: CiHistory, job: CiJob) -> Runner | None:
    """For a landed commit that nobody has asked about."""
    # With no server, the case that the result belongs to could not be kept: it is log text.
    may_rerun = is_listed(context, job) and not context.environment.is_serverless
    return runner_of(context, ci, job) or (RERUNS if may_rerun else None)
