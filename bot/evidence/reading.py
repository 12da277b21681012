"""What a failed job's log and reports say. Each is downloaded once."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, partial

from bot.diagnosis.causes import Cause
from bot.diagnosis.reports import merged
from bot.errors import BadInput, TryLater
from bot.evidence.artifacts import read_reports, reports_in, uploaded_by
from bot.evidence.logs import PassedLog, Unread, read_annotations, read_log, read_passed_log
from bot.evidence.misses import worth_retrying
from bot.git.repository import GitFailed
from bot.github.actions import CiJob
from bot.github.artifacts import Artifact
from bot.jobs.job import Context
from bot.logs.failure import Reading

log = logging.getLogger(__name__)
LastPass = Callable[[], CiJob | None]


def rules_of(context: Context) -> list[Cause]:
    """The operator's rules, as `combine` takes them."""
    return [rule.as_cause() for rule in context.config.rules]


def raise_if_rate_limited(error: Exception) -> None:
    """Nothing else would get through either, so the whole job has to wait."""
    if isinstance(error, TryLater) and error.seconds:
        raise error


class Reader:
    """Reads any number of jobs, and lists each run's artifacts once."""

    def __init__(self, context: Context, is_interim: bool = False) -> None:
        self._context, self._is_interim = context, is_interim
        self._unread: dict[str, Unread] = {}
        globs = context.policy.diagnosis.reports
        self._reports_in = cache(partial(reports_in, context.github, globs=globs))

    def read(
        self, job: CiJob, siblings: Sequence[CiJob], last_pass: LastPass | None
    ) -> list[Reading] | Unread:
        """`siblings` are its run's jobs. The noise in the log of `last_pass` is subtracted."""
        if job.execution in self._unread:  # so that one look counts as one try
            return self._unread[job.execution]
        found = self._log(job, last_pass)
        if isinstance(found, Unread):
            late = found.late and worth_retrying(self._context.cache, f"log/{job.execution}")
            # The reports wait for the log, which shows what in them is secret.
            reports = [] if late else self._reports(job, siblings, [])
            self._unread[job.execution] = replace(found, late=late, reports=tuple(reports))
            return self._unread[job.execution]
        return merged(found, self._reports(job, siblings, found))

    def passed(self, job: CiJob) -> PassedLog:
        """Raises TryLater if GitHub is unwell."""
        context, key = self._context, f"passed-log/{job.execution}"
        return context.cache.get(key, PassedLog) or context.cache.put(
            key, PassedLog, read_passed_log(context.github, job)
        )

    def _log(self, job: CiJob, last_pass: LastPass | None) -> list[Reading] | Unread:
        cache, key, lost = self._context.cache, f"job-log/{job.execution}", f"lost/{job.execution}"
        if known := cache.get(key, list[Reading]) or cache.get(lost, Unread):
            return known
        try:
            noise = self._noise(last_pass) if last_pass else None
            found = self._download(job, noise or ())
        except TryLater as error:
            raise_if_rate_limited(error)
            return Unread(f"Its log can't be downloaded. {error}", late=True)
        except Exception:  # one log must not cost the diagnosis of the others
            log.exception("Reading %s failed", job.html_url)
            return Unread("Sheriff hit an error of its own while reading the log.")
        if isinstance(found, Unread):
            return found if found.late else cache.put(lost, Unread, found)
        if noise is None and (not last_pass or worth_retrying(cache, f"noise/{job.execution}")):
            return found  # the next look may do better
        return cache.put(key, list[Reading], found)

    def _download(self, job: CiJob, noise: Collection[str]) -> list[Reading] | Unread:
        github, rules = self._context.github, rules_of(self._context)
        found = read_log(github, job, rules, noise)
        steps_ended = job.failed_steps or job.conclusion == "timed_out"
        is_cut_off = isinstance(found, Unread) or not steps_ended
        lost = read_annotations(github, job, rules) if is_cut_off else None
        return [lost] if lost else found

    def _noise(self, last_pass: LastPass) -> frozenset[str] | None:
        """None if it can't be had just now. The failed job's log is worth reading without it."""
        try:
            passing = last_pass()
            return self.passed(passing).noise if passing else frozenset()
        except (BadInput, TryLater, GitFailed) as error:
            raise_if_rate_limited(error)
            return None

    def _reports(self, job: CiJob, siblings: Sequence[CiJob], told: list[Reading]) -> list[Reading]:
        try:
            # A job uploads nothing after its end.
            ended = sorted(each.id for each in siblings if each.failed)
            with self._context.github.reusing(str(ended) if self._is_interim else None):
                reports = self._reports_in(job.run_id)
            own = (each for each in reports if uploaded_by(job, each, siblings))
            return [reading for each in own for reading in self._report(each, job, told)]
        except TryLater as error:
            raise_if_rate_limited(error)
            return [Reading(notes=(f"The reports of {job.title} were not read: {error}",))]

    def _report(self, artifact: Artifact, job: CiJob, told: list[Reading]) -> list[Reading]:
        context, key = self._context, f"report/{artifact.id}/{job.execution}/{bool(told)}"
        return context.cache.get(key, list[Reading]) or context.cache.put(
            key, list[Reading], read_reports(context.github, artifact, job.title, told)
        )
