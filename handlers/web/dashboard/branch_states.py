"""Whether each watched branch is red, and since when."""

from dataclasses import dataclass

from bot.picking.naming import as_version
from bot.store import breakages
from bot.store.branches import WatchedBranch
from bot.store.reports.releases import deleted_branches
from handlers.web.dashboard.branch_results import BranchResults, Failing
from handlers.web.dashboard.breakages import BreakageView, views_of
from handlers.web.dashboard.visit import Visit

COMMITS = 30  # the newest, whose results say how a branch stands
_MOST_RECOVERED = 10


@dataclass(frozen=True)
class BranchState:
    branch: WatchedBranch  # trunk has no name until Sheriff has heard of a push or a run there
    results: BranchResults
    breakages: list[BreakageView]  # the oldest few
    count: int  # of all its breakages
    recovered: list[tuple[BreakageView, float]]  # newest first, each with when

    @property
    def is_red(self) -> bool:
        return bool(self.breakages or self.results.failing)

    @property
    def unfollowed(self) -> list[Failing]:
        """The workflows that fail, though the watch follows no breakage there."""
        spots = (spot for each in self.breakages for spot in each.breakage.spots)
        followed = {spot.last.workflow for spot in spots}
        failing = () if self.count > len(self.breakages) else self.results.failing
        return [each for each in failing if each.run.workflow_id not in followed]

    @property
    def since(self) -> tuple[str, float | None]:
        """The first commit that is known to fail, and when it did."""
        starts = [(e.breakage.first.sha, e.breakage.first.at) for e in self.breakages]
        starts += [(each.first.sha, each.first.at) for each in self.unfollowed]
        ages = self.results.ages
        return max(starts, key=lambda each: (ages.get(each[0], len(ages)), -(each[1] or 0)))


def watched(visit: Visit) -> list[WatchedBranch]:
    """Trunk, and then the newest release first."""
    if not visit.policy.trunk.watch:
        return []
    known = {each.name: each for each in visit.branches}
    trunk = next((each for each in visit.branches if each.is_trunk), WatchedBranch("", True, []))
    gone = {trunk.name, *(name for name, each in known.items() if not each.commits)}
    names = visit.policy.sync.keys() - gone
    names -= set(deleted_branches(visit.database, visit.repo) if names else ())
    releases = sorted(names, key=as_version, reverse=True)
    return [trunk, *(known.get(name) or WatchedBranch(name, False, []) for name in releases)]


def states_of(visit: Visit, branches: list[WatchedBranch], most: int) -> list[BranchState]:
    """With up to `most` breakages each. The last to have recovered is told where there is none."""
    if not branches:
        return []
    database = visit.database_in_force
    current = filter(visit.is_current, breakages.unrecovered(database, visit.repo))
    oldest_first = sorted(current, key=lambda each: each.first.at or 0)
    past = breakages.last_recovered(database, visit.repo, _MOST_RECOVERED)
    removed = {e.last.run_id for each, _ in past if each.is_job_gone for e in each.spots}
    states = []
    for branch in branches:
        own = [each for each in oldest_first if each.branch == branch.release]
        ended = [] if own else [each for each in past if each[0].branch == branch.release][:1]
        views = views_of(visit, own[:most] or [each for each, _ in ended])
        results = BranchResults(
            visit.database, visit.repo, branch.name, branch.commits[:COMMITS], removed
        )
        recovered = [(view, at) for view, (_, at) in zip(views, ended, strict=False)]
        states.append(BranchState(branch, results, views if own else [], len(own), recovered))
    return states
