"""The one issue for a breakage that needs a person."""

from contextlib import suppress
from dataclasses import replace

from bot.comments.markdown import Markdown
from bot.comments.render import render
from bot.experiments import experiments
from bot.flows.reverts.suspects import suspects_of
from bot.github import issues, pulls
from bot.github.refusals import Refused
from bot.jobs import writes
from bot.jobs.job import Context
from bot.store import breakages
from bot.trunk.breakage import Breakage
from bot.trunk.ruling import Refusal


def open_or_update(context: Context, breakage: Breakage, refusal: Refusal | None) -> int:
    """Open the issue or bring it up to date, and return its number. An edit notifies nobody."""
    github, policy = context.github, context.policy.trunk
    experiment = experiments.read(context, breakage.experiment or "")
    confirmation = experiment.confirmation if experiment else None
    text = render(
        "trunk/issue",
        breakage=breakage,
        finding=replace(breakage.finding, advice=""),
        refusal=refusal,
        experiment=experiment,
        confirmation=confirmation,
        suspects=context.mirror.repository.commits(suspects_of(context, breakage)),
        on_call=Markdown(" ".join(f"@{handle}" for handle in policy.on_call)),
        policy=policy,
        repo=github.repo,
    )
    where = breakage.test or breakage.first.title
    title = render("trunk/issue_title", breakage=breakage, where=where, repo=github.repo)
    issue = issues.put(
        github, _purpose(breakage), title, text, breakage.issue or breakage.former_issue
    )
    if issue.state == "closed" and not breakage.issue:
        issues.reopen(github, issue)
    return issue.number


def close(context: Context, breakage: Breakage) -> None:
    """Close the issue, and tell a revert that is still open that it may be needless."""
    github = context.github
    text = render("trunk/recovered", breakage=breakage, repo=github.repo)
    may_exist = breakage.issue or breakage.is_opening_issue
    if issue := issues.find(github, _purpose(breakage), breakage.issue) if may_exist else None:
        with suppress(Refused):  # someone has locked it
            writes.comment(context, issue.number, f"recovered/{breakage.id}", text)
        issues.close(github, issue)
    others = breakages.unrecovered(context.database, github.name)
    needed = any(each.culprit == breakage.culprit and each.id != breakage.id for each in others)
    revert = None if needed or breakage.is_job_gone else breakage.revert
    if revert and pulls.get(github, revert).state == "open":
        text = render("trunk/needless", breakage=breakage, repo=github.repo)
        with suppress(Refused):
            writes.comment(context, revert, "recovered", text)


def _purpose(breakage: Breakage) -> str:
    return f"trunk/{breakage.id}"
