"""Reads the failed jobs behind a job's, a run's or a pull request's URL, for the command line."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

from bot.ci.results import State
from bot.config.environment import Environment
from bot.diagnosis.causes import Cause
from bot.diagnosis.reports import REPORT_ARTIFACTS, merged
from bot.errors import BadInput, TryLater
from bot.evidence.artifacts import read_reports, reports_in, uploaded_by
from bot.evidence.check_results import run_result
from bot.evidence.latest import RunJobs
from bot.evidence.logs import Unread, read_log
from bot.evidence.runs import CiRuns
from bot.github import actions, links, pulls
from bot.github.actions import CiJob
from bot.github.client import GitHub
from bot.github.credentials import credentials_from
from bot.github.links import Link
from bot.github.refusals import NotFound
from bot.logs.failure import Reading


def read_url(url: str, rules: Sequence[Cause] = ()) -> list[Reading]:
    """The URL only gives ids: the token goes to GITHUB_API_URL, and nowhere else."""
    link = links.parse(url)
    if link is None:
        raise BadInput("it is not a GitHub job, run or pull request; download the log first")
    if not (environment := environment_for(link)).token:
        raise BadInput("GitHub gives out logs only with a token; set GITHUB_TOKEN")
    with explained_failures():
        github = GitHub(credentials_from(environment), link.repo)
        readings = list(_read_link(github, link, rules))
    notes = [note for each in readings for note in each.notes]
    if notes and not any(each.failures for each in readings):
        raise BadInput(" ".join(notes[:3]))  # "no failure found" would pass for a clean bill
    return readings or [Reading()]


@contextmanager
def explained_failures() -> Iterator[None]:
    try:
        yield
    except NotFound:
        raise BadInput("GitHub has no such thing, or GITHUB_TOKEN may not see it") from None
    except TryLater as error:
        raise BadInput(str(error)) from None


def environment_for(link: Link) -> Environment:
    names = ("GITHUB_TOKEN", "GITHUB_API_URL")
    environment = Environment.read({name: os.environ.get(name, "") for name in names})
    if urlsplit(environment.api_url).netloc.lower() not in (link.host, f"api.{link.host}"):
        raise BadInput(f"set GITHUB_API_URL to the API of {link.host}, not {environment.api_url}")
    return environment


def _read_link(github: GitHub, link: Link, rules: Sequence[Cause]) -> Iterator[Reading]:
    runs = CiRuns(github)
    if link.kind == "job":
        job = actions.job(github, link.id)
        if job.conclusion is None:
            raise BadInput("the job has not finished")
        if job.conclusion not in ("success", "skipped"):
            yield from _read_jobs(github, [job], runs.jobs_in(runs.run(job.run_id)), rules)
        return
    listed = (
        [runs.run(link.id)] if link.kind == "run" else runs.at(pulls.get(github, link.id).head.sha)
    )
    if not listed:
        raise BadInput("no workflow has run on the pull request's last commit")
    for each in runs.latest(listed):
        yield from _read_run(github, each, rules)


def _read_run(github: GitHub, listed: RunJobs, rules: Sequence[Cause]) -> Iterator[Reading]:
    run, state = listed.run, run_result(listed).state
    if state is State.PASSED:
        return
    if failed := [job for job in listed.jobs if job.failed]:
        yield from _read_jobs(github, failed, listed.jobs, rules)
    if run.conclusion is None:
        yield Reading(notes=(f"{run.name}: the run has not finished.",))
    elif not failed:
        yield Reading(notes=(f"{run.name}: no job failed, but the run ended as {run.conclusion}.",))


def _read_jobs(
    github: GitHub, jobs: Sequence[CiJob], siblings: Sequence[CiJob], rules: Sequence[Cause]
) -> Iterator[Reading]:
    uploads = reports_in(github, jobs[0].run_id, REPORT_ARTIFACTS)
    for job in jobs:
        log = read_log(github, job, rules)
        if isinstance(log, Unread):
            log = [Reading(notes=(f"{job.title}: {log.reason}",))]
        own = (each for each in uploads if uploaded_by(job, each, siblings))
        reports = (read_reports(github, each, job.title, log) for each in own)
        yield from merged(log, [reading for each in reports for reading in each])
