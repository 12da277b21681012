"""Reads a CI job's log from GitHub. The command line uses this too, so it needs no server."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from io import BytesIO

from bot.diagnosis.causes import Cause
from bot.diagnosis.diagnose import noise_in, read
from bot.diagnosis.steps import is_machines
from bot.errors import BadInput
from bot.github import actions, checks
from bot.github.actions import CiJob
from bot.github.client import GitHub
from bot.github.refusals import NotFound, Refused
from bot.logs.account import Account
from bot.logs.failure import Reading
from bot.logs.job_log import read_passed_job
from bot.logs.steps import FailedStep


@dataclass(frozen=True)
class Unread:
    """Why a job's log was not read."""

    reason: str  # a sentence
    late: bool = False  # whether the log may yet appear
    reports: tuple[Reading, ...] = ()  # what its JUnit reports say, all the same


@dataclass(frozen=True)
class PassedLog:
    """What a job prints, and what it runs, when it is green."""

    noise: frozenset[str] = frozenset()  # the fingerprints of what only looks like a failure
    account: Account | None = None


def read_log(
    github: GitHub, job: CiJob, rules: Sequence[Cause] = (), noise: Collection[str] = ()
) -> list[Reading] | Unread:
    """Each failure's `source` is the job's title. Raises TryLater if GitHub is unwell."""
    try:
        with actions.log(github, job.id) as stream:
            return read(
                stream, rules=rules, source=job.title, failed_steps=_steps(job), noise=noise
            )
    except NotFound as error:
        if error.status == 410:
            return Unread("Its log has expired. Re-run the job to get a new one.")
        return Unread("GitHub has no log for it.", late=True)
    except Refused as refusal:
        return Unread(f"Its log can't be downloaded. {refusal}", late=True)
    except BadInput as refusal:
        return Unread(f"Its log can't be read: {refusal}.")


def read_passed_log(github: GitHub, job: CiJob) -> PassedLog:
    """Empty if the log is lost."""
    try:
        with actions.log(github, job.id) as stream:
            reading = read_passed_job(stream)
    except BadInput:
        return PassedLog()
    return PassedLog(noise_in(reading), reading.account)


def read_annotations(github: GitHub, job: CiJob, rules: Sequence[Cause] = ()) -> Reading | None:
    """What GitHub says of a machine's fault. A runner that is lost leaves no more than that."""
    try:
        notes = checks.annotations_of(github, job.id)
    except Refused:
        return None
    for note in (each for each in notes if each.message.strip()):
        [reading] = read(BytesIO(f"##[error]{note.message}".encode()), source=job.title)
        if is_machines(reading, rules):
            return reading
    return None


def _steps(job: CiJob) -> list[FailedStep]:
    return [
        FailedStep(step.name, step.started_at, step.completed_at)
        for step in job.failed_steps
        if step.started_at and step.completed_at
    ]
