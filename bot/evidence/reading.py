"""What a failed job's log and reports say. Each is downloaded once."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from bot.diagnosis.causes import Cause
from bot.diagnosis.reports import merged
from bot.errors import TryLater
from bot.evidence.artifacts import read_reports, reports_in, uploaded_by
from bot.evidence.logs import Unread, read_log, read_noise
from bot.evidence.misses import worth_retrying
from bot.github import actions
from bot.github.actions import CiJob
from bot.github.artifacts import Artifact
from bot.jobs.job import Context
from bot.logs.failure import Reading

log = logging.getLogger(__name__)
LastPass = Callable[[], CiJob | Unread | None]  # Unread if it could not be looked up


def rules_of(context: Context) -> list[Cause]:
    """The operator's rules, as `combine` takes them."""
    return [rule.as_cause() for rule in context.config.rules]


def readings_of(context: Context, job: CiJob) -> list[Reading] | Unread:
    """Each failure's `source` is the job's title. Raises TryLater if GitHub is unwell."""
    return Reader(context).read(job)


def raise_if_rate_limited(error: Exception) -> None:
    """Nothing else would get through either, so the whole job has to wait."""
    if isinstance(error, TryLater) and error.seconds:
        raise error


class Reader:
    """Reads any number of jobs, and lists each run's artifacts once."""

    def __init__(self, context: Context) -> None:
        self._context = context
        globs = context.policy.diagnosis.reports
        self._reports_in = cache(partial(reports_in, context.github, globs=globs))

    def read(
        self, job: CiJob, siblings: Sequence[CiJob] = (), last_pass: LastPass = lambda: None
    ) -> list[Reading] | Unread:
        """`siblings` are its run's jobs. The noise in the log of `last_pass` is subtracted."""
        found, reports = self._log(job, last_pass), self._reports(job, siblings)
        if isinstance(found, Unread):
            late = found.late and worth_retrying(self._context.cache, f"log/{job.execution}")
            return replace(found, late=late, reports=tuple(reports))
        return merged(found, reports)

    def _log(self, job: CiJob, last_pass: LastPass) -> list[Reading] | Unread:
        context, key, lost = self._context, f"log/{job.execution}", f"lost/{job.execution}"
        if known := context.cache.get(key, list[Reading]) or context.cache.get(lost, Unread):
            return known
        try:
            noise = self._noise(last_pass())
            found = read_log(context.github, job, rules_of(context), noise or ())
        except TryLater as error:
            raise_if_rate_limited(error)
            return Unread(f"Its log can't be downloaded. {error}", late=True)
        except Exception:  # one log must not cost the diagnosis of the others
            log.exception("Reading %s failed", job.html_url)
            return Unread("Sheriff hit an error of its own while reading the log.")
        if isinstance(found, Unread):
            return found if found.late else context.cache.put(lost, Unread, found)
        if noise is None and worth_retrying(context.cache, f"noise/{job.execution}"):
            return found  # the next look may do better
        return context.cache.put(key, list[Reading], found)

    def _noise(self, passing: CiJob | Unread | None) -> frozenset[str] | None:
        """None if it can't be had just now. The failed job's log is worth reading without it."""
        if passing is None:
            return frozenset()
        if isinstance(passing, Unread):
            return None
        context, key = self._context, f"noise/{passing.execution}"
        if (known := context.cache.get(key, frozenset[str])) is not None:
            return known
        try:
            return context.cache.put(key, frozenset[str], read_noise(context.github, passing))
        except TryLater as error:
            raise_if_rate_limited(error)
            return None

    def _reports(self, job: CiJob, siblings: Sequence[CiJob]) -> list[Reading]:
        try:
            if not (reports := self._reports_in(job.run_id)):
                return []
            siblings = siblings or actions.jobs_in(self._context.github, job.run_id)
            own = (each for each in reports if uploaded_by(job, each, siblings))
            return [reading for each in own for reading in self._report(each, job)]
        except TryLater as error:
            raise_if_rate_limited(error)
            return [Reading(notes=(f"The reports of {job.title} were not read: {error}",))]

    def _report(self, artifact: Artifact, job: CiJob) -> list[Reading]:
        context, key = self._context, f"report/{artifact.id}/{job.execution}"
        return context.cache.get(key, list[Reading]) or context.cache.put(
            key, list[Reading], read_reports(context.github, artifact, job.title)
        )
