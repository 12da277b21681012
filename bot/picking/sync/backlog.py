"""Which of many landed pull requests a branch still lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.errors import BadInput
from bot.git.merge import Unmergeable
from bot.git.repository import Commit, Repository
from bot.history.branch import BranchHistory
from bot.picking.apply import read_changes
from bot.picking.presence import is_there_as_one


class BacklogStatus(StrEnum):
    MISSING = "missing"
    THERE = "there"
    REVERTED_ON_TRUNK = "reverted-on-trunk"
    REVERTED_ON_BRANCH = "reverted-on-branch"  # someone took it out, so it isn't picked again


@dataclass(frozen=True)
class BacklogEntry:
    """`evidence` is the commit that shows the standing; the tip, if only the content does."""

    number: int
    commits: tuple[str, ...]
    standing: BacklogStatus
    evidence: str | None = None


def backlog(
    repository: Repository, landed: Mapping[int, Sequence[str]], branch: str, *, trunk: str
) -> tuple[BacklogEntry, ...]:
    """Each pull request's standing, in trunk's order. `landed` has their commits, by full id."""
    landed = {number: shas for number, shas in landed.items() if shas}
    wanted = [sha for shas in landed.values() for sha in shas]
    commits = {commit.sha: commit for commit in repository.commits(wanted)}
    if absent := [sha for sha in wanted if sha not in commits]:
        raise BadInput(f"The commit {absent[0]} isn't in this clone. Fetch it first.")
    if not commits:
        return ()
    tip, sources = repository.resolve(branch), list(commits.values())
    target = BranchHistory(repository, tip, sources)
    upstream = BranchHistory(repository, repository.resolve(trunk), sources)
    entries = []
    for number in sorted(landed, key=lambda each: upstream.position(landed[each][-1])):
        own = [commits[sha] for sha in landed[number]]
        standing = _standing(repository, own, tip, target, upstream)
        entries.append(BacklogEntry(number, tuple(landed[number]), *standing))
    return tuple(entries)


def _standing(
    repository: Repository,
    commits: list[Commit],
    branch: str,
    target: BranchHistory,
    trunk: BranchHistory,
) -> tuple[BacklogStatus, str | None]:
    holders = {commit: target.holder(commit) for commit in commits}
    lacking = [commit for commit, holder in holders.items() if holder is None]
    if not lacking or _has_content(repository, lacking, branch):
        last = holders[commits[-1]]
        return BacklogStatus.THERE, last.sha if last else branch
    if revert := next(filter(None, map(trunk.reverter, lacking)), None):
        return BacklogStatus.REVERTED_ON_TRUNK, revert.sha
    if revert := next(filter(None, map(target.copy_reverter, lacking)), None):
        return BacklogStatus.REVERTED_ON_BRANCH, revert.sha
    return BacklogStatus.MISSING, None


def _has_content(repository: Repository, commits: list[Commit], branch: str) -> bool:
    changes, tip = read_changes(repository, [commit.sha for commit in commits], branch)
    merges = (change.apply(repository, tip.tree) for change in changes)
    try:
        return all(map(tip.is_unchanged_by, merges)) or is_there_as_one(repository, changes, tip)
    except Unmergeable:  # its pick will say so, in a row of its own
        return False
