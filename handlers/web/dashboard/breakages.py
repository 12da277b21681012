"""A breakage as the pages tell it: what fails, who may have caused it, and what is being done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.history.summary import CommitSummary
from bot.store import pull_summaries
from bot.store.experiments import Experiment
from bot.store.pull_summaries import PullSummary
from bot.store.reports import confirmations
from bot.trunk.breakage import Breakage
from handlers.web.dashboard.visit import Visit


@dataclass(frozen=True)
class Revert:
    number: int
    state: str  # "open", "merged" or "closed"


@dataclass(frozen=True)
class BreakageView:
    breakage: Breakage
    suspects: list[CommitSummary]  # or the culprit alone
    experiment: Experiment | None
    revert: Revert | None


def views_of(visit: Visit, breakages: Sequence[Breakage]) -> list[BreakageView]:
    ids = {each.experiment for each in breakages if each.experiment}
    experiments = confirmations.with_ids(visit.database_in_force, visit.repo, ids)
    commits = with_pulls(visit, [commit for each in breakages for commit in _suspects(each)])
    named = {each.sha: each for each in commits}
    numbers = {each.pull for each in commits if each.pull}
    reverts = pull_summaries.reverting(visit.database, visit.repo, numbers)
    views = []
    for each in breakages:
        suspects = [named[commit.sha] for commit in _suspects(each)]
        revert = _revert(visit, each, suspects, reverts)
        views.append(BreakageView(each, suspects, experiments.get(each.experiment or ""), revert))
    return views


def with_pulls(visit: Visit, commits: Sequence[CommitSummary]) -> list[CommitSummary]:
    """With the numbers that a rebase leaves out of git, and the authors as GitHub names them."""
    database, repo = visit.database, visit.repo
    merged = pull_summaries.by_merge(database, repo, {e.sha for e in commits if not e.pull})
    numbered = pull_summaries.by_number(database, repo, {e.pull for e in commits if e.pull})
    return [
        replace(each, pull=pull.number, title=pull.title, author=pull.author)
        if (pull := numbered.get(each.pull or 0) or merged.get(each.sha))
        else each
        for each in commits
    ]


def _suspects(breakage: Breakage) -> Sequence[CommitSummary]:
    """An earlier release stored only the culprit's id."""
    if breakage.culprit and not breakage.suspects:
        return [CommitSummary(breakage.culprit, "", "", 0)]
    return breakage.suspects


def _revert(
    visit: Visit,
    breakage: Breakage,
    suspects: Sequence[CommitSummary],
    reverts: Sequence[PullSummary],
) -> Revert | None:
    """The watch's own, or one that someone asked for. A reland has reverts from before it."""
    ours = [
        pull
        for pull in reverts
        for suspect in suspects
        if pull.reverts == suspect.pull
        and (
            pull.number == breakage.revert
            or pull.branch.endswith(f"_{suspect.sha[:7]}")
            or (pull.state == "open" and not breakage.recovered)
        )
    ]
    if pull := min(ours, key=lambda each: each.state == "closed", default=None):
        return Revert(pull.number, visit.state_of(pull))
    return Revert(breakage.revert, "") if breakage.revert else None
