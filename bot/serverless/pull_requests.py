"""The server's view of a pull request, for the command line. Nothing is written to GitHub."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.ci.results import State
from bot.ci.verdicts import Outcome
from bot.config.policy import Policy
from bot.diagnosis.assessment import assess
from bot.diagnosis.diagnose import combine
from bot.diagnosis.finding import Diagnosis
from bot.errors import BadInput
from bot.evidence.change import Change
from bot.evidence.gather import Gatherer
from bot.evidence.landings import fetch_source
from bot.evidence.logs import Unread
from bot.evidence.reading import rules_of
from bot.evidence.urls import environment_for, explained_failures
from bot.flows.pull_checks import report
from bot.git.repository import Repository
from bot.github import pulls
from bot.github.client import GitHub
from bot.github.credentials import credentials_from
from bot.github.links import Link
from bot.jobs.job import Context
from bot.serverless.invocation import invoked
from bot.serverless.settings import read_settings, serverless_config


@dataclass(frozen=True)
class PullDiagnosis:
    diagnosis: Diagnosis
    outcomes: tuple[Outcome, ...]  # of its findings, in their order
    title: str
    comment: str


def diagnose_pull(link: Link) -> PullDiagnosis | None:
    """None if no failure could be read, so that there is nothing to compare with the base."""
    if not environment_for(link).token:
        return None
    with _reading(link, _clone_here()) as context:
        change = Change.of(context, pulls.get(context.github, link.id))
        gatherer = Gatherer(change)
        assessment = assess(gatherer.facts(), change.blamed, rules_of(context))
        if not assessment.findings:
            return None
        found = (gatherer.ci.readings(job) for job in gatherer.jobs if job.failed)
        whole = combine([e for each in found if not isinstance(each, Unread) for e in each])
        running = (run for run in assessment.facts.runs if run.state is State.RUNNING)
        notes = (
            *assessment.notes,
            *(f"{job.title}: {job.unread}" for job in assessment.unread if job.unread),
            *(f"{run.title}: the run has not finished." for run in running),
        )
        findings = tuple(each.finding for each in assessment.findings)
        return PullDiagnosis(
            replace(whole, findings=findings, notes=notes),
            tuple(each.outcome for each in assessment.findings),
            report.title(assessment),
            report.comment(change, assessment),
        )


def fetch_landed(link: Link, clone: Repository) -> tuple[tuple[str, ...], str]:
    """Bring what the pull request landed into a clone. Returns that, and the tip of its branch."""
    with _reading(link, clone) as context:
        source = fetch_source(context, link.id)
        if not source.commits:
            raise BadInput("it has not landed; merge it first, or name its commits")
        wanted = ("--", str(context.mirror.folder), source.trunk)
        clone.run("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", *wanted)
        return source.commits, source.trunk


def _clone_here() -> Repository | None:
    with suppress(BadInput):
        return Repository.open(Path())
    return None


@contextmanager
def _reading(link: Link, clone: Repository | None) -> Iterator[Context]:
    environment = environment_for(link)
    credentials = credentials_from(environment)
    with explained_failures(), TemporaryDirectory(prefix="sheriff-") as folder:
        github = GitHub(credentials, link.repo)
        github = GitHub(credentials, github.repo.full_name)  # a link's is in lower case
        config = serverless_config(github.name, Policy(), ())
        with suppress(BadInput):  # a mistake in the file is its owner's to hear of
            config, _ = read_settings(github)
        environment = replace(environment, data=Path(folder))
        with invoked(environment, credentials, config, only_reads=True) as invocation:
            context = invocation.context("cli")
            if clone:
                context.mirror.borrow_from(clone)
            yield context
