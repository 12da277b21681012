"""Finds and reads a job's JUnit reports among its run's artifacts. It needs no server."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from fnmatch import fnmatchcase

from bot.diagnosis.diagnose import read
from bot.diagnosis.reports import likeness
from bot.errors import BadInput
from bot.github import artifacts
from bot.github.actions import CiJob
from bot.github.artifacts import Artifact
from bot.github.client import GitHub
from bot.github.refusals import NotFound
from bot.logs.failure import Reading
from bot.logs.report_secrets import masked_as_in

_MOST_MIB = 200
_SLACK = timedelta(minutes=1)


def reports_in(github: GitHub, run_id: int, globs: Sequence[str]) -> list[Artifact]:
    listed = artifacts.of_run(github, run_id) if globs else []
    return [a for a in listed if any(fnmatchcase(a.name.lower(), glob.lower()) for glob in globs)]


def uploaded_by(job: CiJob, artifact: Artifact, siblings: Iterable[CiJob]) -> bool:
    """GitHub does not say, so time and name must single the job out from the run's others."""
    if not _was_running(job, artifact):
        return False
    rivals = (each for each in siblings if each.execution != job.execution)
    claim = _claim(job, artifact)
    return all(_claim(each, artifact) < claim for each in rivals if _was_running(each, artifact))


def read_reports(
    github: GitHub, artifact: Artifact, source: str, log: Sequence[Reading]
) -> list[Reading]:
    """`log` is what the job's log said. Whatever cannot be read becomes a note.

    Raises TryLater if GitHub is unwell.
    """
    if artifact.expired:
        return _note(artifact, "it has expired")
    if artifact.size_in_bytes > _MOST_MIB * 2**20:
        return _note(artifact, f"it is over the limit of {_MOST_MIB} MiB")
    try:
        with artifacts.download(github, artifact.id) as stream:
            readings = read(stream, source=artifact.name)
    except NotFound:
        return _note(artifact, "it has expired")
    except BadInput as refusal:
        return _note(artifact, str(refusal))
    # Logs and pictures often travel with the reports.
    notes = tuple(note for each in readings for note in each.notes if ".xml" in note)
    reports = [
        replace(each, failures=tuple(replace(f, source=source) for f in each.failures), notes=())
        for each in readings
        if each.totals
    ]
    return [*masked_as_in(log, reports), Reading(notes=notes)]


def _was_running(job: CiJob, artifact: Artifact) -> bool:
    made = artifact.created_at
    if made is None or job.started_at is None or job.conclusion == "skipped":
        return False
    return job.started_at <= made and (not job.completed_at or made <= job.completed_at + _SLACK)


def _claim(job: CiJob, artifact: Artifact) -> tuple[bool, int, bool]:
    return str(job.id) in artifact.name, likeness(artifact.name, job.name), job.failed


def _note(artifact: Artifact, reason: str) -> list[Reading]:
    return [Reading(notes=(f"The artifact {artifact.name} was not read: {reason}",))]
