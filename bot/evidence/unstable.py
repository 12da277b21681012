"""Which jobs the project has said are unstable, so that their failures blame nobody."""

from functools import cached_property

from bot.ci.job_names import base_name, is_named, is_unstable
from bot.github import unstable
from bot.github.actions import CiJob, WorkflowRun
from bot.jobs.job import Context


class UnstableJobs:
    def __init__(self, context: Context, is_interim: bool = False) -> None:
        self._context, self._is_interim = context, is_interim

    def include(self, run: WorkflowRun, job: CiJob) -> bool:
        if is_unstable(job.title) or run.conclusion == "success":  # as with `continue-on-error`
            return True
        names = (job.name, job.title, base_name(job.name), base_name(job.title))
        if is_named(names, self._context.policy.diagnosis.unstable_jobs):
            return True
        title = f"{base_name(job.title)} / "
        return any(title.startswith((f"{each} / ", f"{each} (")) for each in self._declared)

    @cached_property
    def _declared(self) -> list[str]:
        with self._context.github.reusing("" if self._is_interim else None):
            return unstable.declared(self._context.github)
