"""What becomes of backports once they have merged: they may hold markers, or be undone."""

from contextlib import suppress
from dataclasses import dataclass, replace

from bot.comments.markdown import Markdown
from bot.comments.render import render
from bot.evidence.landings import fetch_trunk, landed_commits
from bot.flows.backports.markers import drafts_of
from bot.flows.backports.told_state import as_it_says
from bot.flows.backports.unopened import forget_settled
from bot.github import issues, pulls
from bot.github.model import Pull
from bot.github.refusals import Refused
from bot.history.branch import BranchHistory
from bot.history.landing import Landing, LandingStatus, Presence
from bot.history.messages import own_pull
from bot.jobs import proposals, writes
from bot.jobs.job import Context, Job
from bot.picking.markers import Marker, leftover_markers
from bot.store import pull_states
from bot.store.proposals import get, onto


@dataclass(frozen=True)
class MergedMarkers:
    """A pull request that brought conflict markers to its branch. It is stored."""

    before: str  # the branch, just before it
    drafts: tuple[str, ...]
    paths: tuple[str, ...]
    issue: int


class _OnRelease(Job):
    branch: str

    @property
    def key(self) -> str:
        return f"landed on {self.branch}"

    def _with_markers(self, context: Context) -> dict[int, MergedMarkers]:
        return context.state.get(f"markers/{self.branch}", dict[int, MergedMarkers]) or {}

    def _keep(self, context: Context, known: dict[int, MergedMarkers]) -> None:
        context.state.put(f"markers/{self.branch}", dict[int, MergedMarkers], known)


class CheckMerged(_OnRelease):
    """Raises an issue if a backport has merged with conflict markers."""

    name = "check-merged"
    number: int

    def run(self, context: Context) -> None:
        record = get(context.database, self.repo, self.number)
        if not (record or self.branch in context.policy.sync):
            return
        pull, tip = pulls.get(context.github, self.number), context.mirror.fetch_branch(self.branch)
        if not tip or (record and not record.conflicts and proposals.is_untouched(context, pull)):
            return
        repository = context.mirror.repository
        commits = landed_commits(context, context.github, pull, tip)
        if not commits or not (parents := repository.commit(commits[0]).parents):
            return
        drafts = tuple(drafts_of(context, pull)) if record and record.conflicts else ()
        brought = _markers(context, parents[0], commits[-1], drafts)
        paths = tuple(marker.path for marker in brought)
        if left := [e for e in _markers(context, parents[0], tip, drafts) if e.path in paths]:
            found = MergedMarkers(parents[0], drafts, paths, _raise(context, pull, tip, left))
            self._keep(context, self._with_markers(context) | {self.number: found})
            if record is None:  # a person's own backport, which nothing else follows
                pull_states.save(context.database, self.repo, as_it_says(pull))
            context.enqueue(ReviewLanded(repo=self.repo, branch=self.branch))


class ReviewLanded(_OnRelease):
    """The branch has moved: which of Sheriff's picks it has undone, mended or got otherwise."""

    name = "review-landed"

    @property
    def priority(self) -> int:
        return 3  # after the merge that the same push brings has been noted

    def run(self, context: Context) -> None:
        states = pull_states.by_number(context.database, self.repo)
        forget_settled(context, self.branch)
        landings = {
            record.number: record.landing
            for record in onto(context.database, self.repo, self.branch)
            if record.landing and record.number in states
        }
        raised = self._with_markers(context)
        if not (tip := context.mirror.fetch_branch(self.branch) if landings or raised else None):
            return
        markers, found = self._markers_left(context, tip), _statuses(context, landings, tip)
        merged = {n for n in {*landings, *raised} & states.keys() if states[n].has_merged}
        for number in merged:
            status = found.get(number)
            is_undone = status and _is_undone(context, number, status, tip)
            state = replace(
                states[number],
                state="undone" if is_undone else "landed",
                markers=markers.get(number),
                markers_issue=raised[number].issue if number in markers else None,
                undone_by=status.revert.sha if is_undone and status and status.revert else None,
            )
            if state != states[number]:
                pull_states.save(context.database, self.repo, state)
        ours = {landings.get(number) for number in merged}
        for number in found.keys() - merged:
            is_needless = _is_held_otherwise(number, found[number]) and landings[number] not in ours
            if is_needless != states[number].is_needless:
                pull_states.mark_needless(context.database, self.repo, number, is_needless)

    def _markers_left(self, context: Context, tip: str) -> dict[int, list[str]]:
        """Closes the issue of each pull request that has none."""
        known, left = self._with_markers(context), {}
        for number, each in known.items():
            found = _markers(context, each.before, tip, each.drafts)
            if paths := [marker.path for marker in found if marker.path in each.paths]:
                left[number] = paths
            else:
                _close(context, number, each.issue, tip)
        if left.keys() != known.keys():
            self._keep(context, {number: known[number] for number in left})
        return left


def _statuses(context: Context, landings: dict[int, str], tip: str) -> dict[int, LandingStatus]:
    mirror, repository = context.mirror, context.mirror.repository
    known = {commit.sha: commit for commit in repository.commits(landings.values())}
    fetched = filter(None, map(mirror.fetch_commit, set(landings.values()) - known.keys()))
    known |= {commit.sha: commit for commit in repository.commits(fetched)}
    if not known:
        return {}
    history = BranchHistory(repository, tip, list(known.values()))
    return {n: history.status(Landing((known[s],))) for n, s in landings.items() if s in known}


def _is_undone(context: Context, number: int, status: LandingStatus, tip: str) -> bool:
    """A force push may have dropped it, or it may only look absent, as it was edited."""
    if status.presence is Presence.ABSENT:
        return not landed_commits(context, context.github, pulls.get(context.github, number), tip)
    return status.presence is Presence.REVERTED


def _is_held_otherwise(number: int, status: LandingStatus) -> bool:
    """The push of its own merge may come before the news of that merge."""
    pull = own_pull(status.holder.message) if status.holder else None
    return status.is_held and not (pull and pull.number == number)


def _markers(context: Context, base: str, head: str, drafts: tuple[str, ...]) -> tuple[Marker, ...]:
    """Trunk is fetched only if there are some, to see whether they are meant."""
    repository = context.mirror.repository
    if not leftover_markers(repository, base, head, drafts=drafts):
        return ()
    trunk = fetch_trunk(context, context.github)
    return leftover_markers(repository, base, head, drafts=drafts, trunk=trunk)


def _raise(context: Context, pull: Pull, tip: str, markers: list[Marker]) -> int:
    on_call = Markdown(" ".join(f"@{handle}" for handle in context.policy.trunk.on_call))
    facts = {
        "pull": pull,
        "markers": markers,
        "files": f"{context.github.repo.html_url}/blob/{tip}",
    }
    text = render("picking/merged_markers", on_call=on_call, **facts)
    title = f"#{pull.number} left conflict markers on {pull.base.ref}"
    issue = issues.put(context.github, f"markers/{pull.number}", title, text, None)
    people = (pull.assignee, None if pull.author == context.github.login else pull.author)
    with suppress(Refused):
        pulls.assign(context.github, issue.number, filter(None, people))
    return issue.number


def _close(context: Context, pull: int, number: int, tip: str) -> None:
    if issue := issues.find(context.github, f"markers/{pull}", number):
        text = render("picking/markers_gone", sha=tip, repo=context.github.repo)
        with suppress(Refused):  # someone has locked it
            writes.comment(context, issue.number, "markers-gone", text)
        issues.close(context.github, issue)
