"""Which of a run's jobs to run again, and by which of GitHub's three means."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto

from bot.ci.job_names import base_name, is_named


class Scope(Enum):
    """A run takes one request at a time, and no request can list several jobs."""

    ONE_JOB = auto()
    FAILED_JOBS = auto()
    WHOLE_RUN = auto()


def scope_for(wanted: Collection[str], failed: Collection[str]) -> Scope:
    """The least that has every wanted job in it."""
    if len(wanted) == 1 and {*wanted} != {*failed}:
        return Scope.ONE_JOB
    return Scope.FAILED_JOBS if {*wanted} <= {*failed} else Scope.WHOLE_RUN


def names_of(workflow: str, job: str, url: str) -> set[str]:
    """All that a person may call a job, in lower case. Without its matrix, it means each leg."""
    forms = {job, base_name(job), job.partition(" (")[0], job.rpartition(" / ")[2]}
    return {e.lower() for e in (*forms, *(f"{workflow} / {form}" for form in forms), workflow, url)}


def match_jobs(
    words: Sequence[str], names: Mapping[int, Collection[str]]
) -> tuple[list[list[int]], list[str]]:
    """The jobs that each name fits, and the words that fit none.

    A job's name has spaces in it and is seldom quoted, so the longest phrase that fits is taken.
    """
    found, unknown, start = [], [], 0
    while start < len(words):
        for stop in range(min(len(words), start + 30), start, -1):
            phrase = " ".join(words[start:stop]).lower().strip("<>,.").partition("?pr=")[0]
            if fitting := [job for job, own in names.items() if is_named(own, [phrase])]:
                found.append(fitting)
                break
        else:
            stop = start + 1
            unknown += [] if words[start].lower() in ("and", ",") else [words[start]]
        start = stop
    return found, unknown
