"""The one issue for a breakage that needs a person."""

from contextlib import suppress
from dataclasses import replace

from bot.comments.markdown import Markdown
from bot.comments.render import render
from bot.experiments import experiments
from bot.git.repository import Commit
from bot.github import comments, issues, pulls
from bot.github.api import Refused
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
        suspects=_suspects(context, breakage, confirmation.suspects if confirmation else ()),
        on_call=Markdown(" ".join(f"@{handle}" for handle in policy.on_call)),
        policy=policy,
        repo=github.repo,
    )
    where = breakage.test or breakage.first.title
    title = render("trunk/issue_title", breakage=breakage, where=where, repo=github.repo)
    if not breakage.issue and breakage.former_issue:
        with suppress(Refused):  # someone has deleted it
            github.patch(f"/issues/{breakage.former_issue}", state="open")
    last_seen = breakage.issue or breakage.former_issue
    return issues.put(github, _purpose(breakage), title, text, last_seen).number


def close(context: Context, breakage: Breakage) -> None:
    """Close the issue, and tell a revert that is still open that it may be needless."""
    github = context.github
    text = render("trunk/recovered", breakage=breakage, repo=github.repo)
    if number := _issue_of(context, breakage):
        with suppress(Refused):  # someone has locked it, or deleted it
            writes.comment(context, number, f"recovered/{breakage.id}", text)
        with suppress(Refused):
            issues.close(github, number)
    others = breakages.unrecovered(context.database, github.name)
    needed = any(each.culprit == breakage.culprit and each.id != breakage.id for each in others)
    if breakage.revert and not needed and pulls.get(github, breakage.revert).state == "open":
        text = render("trunk/needless", breakage=breakage, repo=github.repo)
        with suppress(Refused):
            writes.comment(context, breakage.revert, "recovered", text)


def _issue_of(context: Context, breakage: Breakage) -> int | None:
    if not breakage.is_opening_issue:
        return breakage.issue
    ours = issues.search(context.github, creator=context.github.login, state="open")
    marker = comments.marker(_purpose(breakage))
    return next((issue.number for issue in ours if issue.body.endswith(marker)), None)


def _suspects(context: Context, breakage: Breakage, narrowed: tuple[str, ...]) -> list[Commit]:
    repository, onset = context.mirror.repository, breakage.onset
    if breakage.culprit or narrowed:
        return repository.commits([breakage.culprit] if breakage.culprit else narrowed)
    if not (onset.green and len(repository.commits({onset.green, onset.red})) == 2):
        return []
    return repository.log("--first-parent", "--reverse", f"{onset.green}..{onset.red}", "--")


def _purpose(breakage: Breakage) -> str:
    return f"trunk/{breakage.id}"
