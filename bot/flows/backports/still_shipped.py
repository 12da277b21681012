"""Tells whoever asks about a change that trunk reverted, if a release still ships it."""

from collections.abc import Iterable

from bot.comments.render import render
from bot.evidence.landings import last_landing
from bot.flows.backports.existing import by_another_route
from bot.flows.backports.source import PickSource
from bot.history.branch import BranchHistory
from bot.history.landed import landing_of
from bot.history.missing_reverts import MissingRevert
from bot.jobs.job import Context
from bot.picking.pick import missing_revert_of


def still_shipped(context: Context, source: PickSource, target: str, missing: MissingRevert) -> str:
    landing = landing_of(context.mirror.repository, missing.revert, source.tip)
    routes = (by_another_route(context, each, target, "") for each in (landing, missing.revert))
    pull = next((each for each in routes if each and each.state == "open"), None)
    facts = {"missing": missing, "home": source.repo, "repo": context.github.repo}
    return render("picking/still_shipped", target=target, pull=pull, **facts)


def still_shipped_of_open(
    context: Context, source: PickSource, targets: Iterable[str]
) -> list[str]:
    """A merge bot reopens what it reverts, so an open pull request may have landed once."""
    assert source.pull
    github = context.github.elsewhere(source.upstream) if source.upstream else context.github
    repository, told = context.mirror.repository, []
    landed = repository.commits(last_landing(context, github, source.pull, source.tip))
    for target in targets if landed else ():
        tip = context.mirror.fetch_branch(target)
        if tip and (
            missing := missing_revert_of(landed, BranchHistory(repository, tip, landed), source.tip)
        ):
            told.append(still_shipped(context, source, target, missing))
    return told
