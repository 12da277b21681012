"""Reads a CI job's log from GitHub. The command line uses this too, so it needs no server."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bot.diagnosis.causes import Cause
from bot.diagnosis.diagnose import noise_in, read
from bot.errors import BadInput
from bot.github import actions
from bot.github.actions import CiJob
from bot.github.api import NotFound, Refused
from bot.github.client import GitHub
from bot.logs.failure import Reading
from bot.logs.steps import FailedStep


@dataclass(frozen=True)
class Unread:
    """Why a job's log was not read."""

    reason: str  # a sentence
    late: bool = False  # whether the log may yet appear
    reports: tuple[Reading, ...] = ()  # what its JUnit reports say, all the same


def read_log(
    github: GitHub, job: CiJob, rules: Sequence[Cause] = (), noise: Collection[str] = ()
) -> list[Reading] | Unread:
    """Each failure's `source` is the job's title. Raises TryLater if GitHub is unwell."""
    try:
        with actions.log(github, job.id) as stream:
            return read(stream, rules=rules, source=job.title, step=_step(job), noise=noise)
    except NotFound as error:
        if error.status == 410:
            return Unread("Its log has expired. Re-run the job to get a new one.")
        return Unread("GitHub has no log for it.", late=True)
    except Refused as refusal:
        return Unread(f"Its log can't be downloaded. {refusal}", late=True)
    except BadInput as refusal:
        return Unread(f"Its log can't be read: {refusal}.")


def read_noise(github: GitHub, passing: CiJob) -> frozenset[str]:
    """What looks like a failure even when the job passes; nothing, if the log is lost."""
    try:
        with actions.log(github, passing.id) as stream:
            return noise_in(stream)
    except BadInput:
        return frozenset()


def _step(job: CiJob) -> FailedStep | None:
    step = job.failing_step
    if step and step.started_at and step.completed_at:
        return FailedStep(step.name, step.started_at, step.completed_at)
    return None
