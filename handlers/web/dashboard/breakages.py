"""A breakage as the pages tell it: what fails, who may have caused it, and what is being done."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from bot.history.summary import CommitSummary
from bot.store import pull_summaries
from bot.store.experiments import Experiment
from bot.store.pull_summaries import PullSummary
from bot.store.reports import confirmations
from bot.trunk.breakage import Breakage
from bot.trunk.ruling import Refusal
from handlers.web.dashboard.visit import Visit


@dataclass(frozen=True)
class Revert:
    pull: int | None
    state: str  # "open", "merged" or "closed"
    sha: str = ""  # of one that was pushed with no pull request


@dataclass(frozen=True)
class BreakageView:
    breakage: Breakage
    suspects: list[CommitSummary]  # or the culprit alone
    experiment: Experiment | None
    revert: Revert | None
    is_current: bool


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
        experiment = experiments.get(each.experiment or "")
        revert = _revert(visit, each, suspects, reverts)
        views.append(BreakageView(each, suspects, experiment, revert, visit.is_current(each)))
    return views


def with_pulls(visit: Visit, commits: Sequence[CommitSummary]) -> list[CommitSummary]:
    """With the numbers that a rebase leaves out of git, and the authors as GitHub names them."""
    database, repo = visit.database, visit.repo
    merged = pull_summaries.by_merge(database, repo, {each.sha for each in commits})
    numbered = pull_summaries.by_number(database, repo, {e.pull for e in commits if e.pull})
    return [_of(each, merged.get(each.sha) or numbered.get(each.pull or 0)) for each in commits]


def reverter_of(line: Iterable[CommitSummary], shas: Collection[str]) -> CommitSummary | None:
    """The first of these commits to say that it reverts one of `shas`."""
    return next((e for e in line if any(sha.startswith(e.reverts) for sha in shas)), None)


def _of(commit: CommitSummary, pull: PullSummary | None) -> CommitSummary:
    if pull is None:
        return commit
    if pull.landed_as(commit):
        return replace(commit, pull=pull.number, title=pull.title, author=pull.author)
    return replace(commit, pull=None, title=f"{commit.title} (#{pull.number})")


def _suspects(breakage: Breakage) -> Sequence[CommitSummary]:
    """An earlier release stored only the culprit's id."""
    if breakage.culprit and not breakage.suspects:
        return [CommitSummary(breakage.culprit, "", "", 0)]
    if breakage.refusal == Refusal.NO_PULL.value:  # whatever its subject says
        return [replace(each, pull=None) for each in breakage.suspects]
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
    pull = min(ours, key=lambda each: each.state == "closed", default=None)
    failed = {spot.last.sha for spot in breakage.spots}
    line = (e for each in visit.branches if each.release == breakage.branch for e in each.commits)
    untried = takewhile(lambda each: each.sha not in failed, line)
    pushed = reverter_of(untried, {each.sha for each in suspects})
    if pushed and not (pull and visit.state_of(pull) == "merged"):
        return Revert(None, "merged", pushed.sha)
    if pull:
        return Revert(pull.number, visit.state_of(pull))
    return Revert(breakage.revert, "") if breakage.revert else None
