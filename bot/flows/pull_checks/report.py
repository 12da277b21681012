"""Puts an assessment into words, and into the check run and the pull request's one comment."""

from collections.abc import Sequence

from bot.ci.results import State
from bot.ci.verdicts import Outcome
from bot.comments.markdown import Markdown
from bot.comments.render import render
from bot.confirm.probe.test_inventory.model import Collision
from bot.diagnosis.assessment import Assessment
from bot.evidence.change import Change
from bot.flows.pull_checks import reruns
from bot.github.checks import Annotation
from bot.jobs import writes
from bot.jobs.job import Context

PURPOSE = "diagnosis"  # the comment's hidden id
CHECK_NAME = "Sheriff"


def title(assessment: Assessment, one_job: bool = False) -> Markdown:
    facts = {"assessment": assessment, "one_job": one_job}
    return render("diagnosis/title", **facts, Outcome=Outcome, State=State)


def details(
    change: Change, assessment: Assessment, collisions: Sequence[Collision] = ()
) -> Markdown:
    """All that follows the title."""
    repo = change.context.github.repo
    return render(
        "diagnosis/assessment",
        assessment=assessment,
        sha=change.sha,
        branch=change.branch,
        files=f"{repo.html_url}/blob/{change.sha}",
        repo=repo,
        collisions=collisions,
        from_fork=bool(change.pull and change.pull.from_fork),
        Outcome=Outcome,
        State=State,
    )


def comment(
    change: Change,
    assessment: Assessment,
    one_job: bool = False,
    collisions: Sequence[Collision] = (),
) -> str:
    return f"### {title(assessment, one_job)}\n{details(change, assessment, collisions)}"


def put_check(change: Change, assessment: Assessment) -> None:
    """Neutral is for all that is neither green nor shown to need the author."""
    conclusion = "failure" if assessment.unexcused else "success" if assessment.green else "neutral"
    texts = title(assessment), with_reruns(change, assessment, details(change, assessment))
    write_check(change.context, change.sha, conclusion, *texts, annotations(assessment))


def with_reruns(change: Change, assessment: Assessment, summary: Markdown) -> Markdown:
    """A check's summary, after a word on any job that has gone from failed to running unasked."""
    jobs = reruns.going_after_faults(change, assessment)
    return render("reruns/going", jobs=jobs, summary=summary) if jobs else summary


def write_check(
    context: Context,
    sha: str,
    conclusion: str | None,
    title: str,
    summary: str,
    marks: Sequence[Annotation] = (),
) -> None:
    writes.check(context, sha, CHECK_NAME, conclusion, title, summary, marks)


def annotations(assessment: Assessment) -> list[Annotation]:
    return [
        Annotation(
            path=blame.file,
            start_line=blame.line,
            title=finding.title[:255],
            message=f"{finding.headline.strip()}\n\n{finding.advice}"[:4000].strip(),
        )
        for finding in (each.finding for each in assessment.findings)
        if (blame := finding.blame)
    ]
