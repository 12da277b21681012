"""Warns when a merge is about to ignore a failure that is the pull request's doing."""

from bot.comments.render import render
from bot.diagnosis import ignored
from bot.diagnosis.assessment import Assessment
from bot.evidence.change import Change
from bot.evidence.landings import fetch_source
from bot.experiments.audit import CHECK_NAME as AUDIT
from bot.flows.pull_checks import report
from bot.github import checks, comments
from bot.github.model import Comment, Pull
from bot.jobs import writes
from bot.jobs.job import Context


def note(context: Context, pull: Pull, announced: str) -> None:
    """From now on, each look at this commit weighs the list: a late log may yet blame it."""
    context.state.put(_purpose(pull), str, announced)


def is_noted(context: Context, pull: Pull) -> bool:
    return context.state.get(_purpose(pull), str) is not None


def warn(change: Change, assessment: Assessment, diagnosis: Comment | None) -> None:
    """Hold the pull request's key."""
    context, pull, github = change.context, change.pull, change.context.github
    if not (pull and (announced := context.state.get(_purpose(pull), str))):
        return
    found = ignored.among(assessment, announced, ignored.lists(announced, report.CHECK_NAME))
    audit = checks.own(github, change.sha, AUDIT) if ignored.lists(announced, AUDIT) else None
    audit = audit if audit and audit.conclusion == "failure" else None
    if found.new or audit:
        landed = pull.state != "open" and bool(fetch_source(context, pull.number).commits)
        facts = {"ignored": found, "audit": audit, "pull": pull, "diagnosis": diagnosis}
        text = render("gate/warning", **facts, landed=landed)
    elif not assessment.running and comments.find(github, pull.number, _purpose(pull)):
        text = render("gate/withdrawn", ignored=found, pull=pull)
    else:
        return
    writes.comment(context, pull.number, _purpose(pull), text)


def _purpose(pull: Pull) -> str:
    """One for each commit: an edit would notify nobody of a second attempt to merge."""
    return f"ignored/{pull.number}/{pull.head.sha}"
