"""Which of many landed pull requests a branch still lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.errors import BadInput
from bot.git.repository import Repository
from bot.history.branch import BranchHistory
from bot.history.landing import Landing, Presence
from bot.history.messages import PullRef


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
    pulls = {sha: PullRef(None, number) for number, shas in landed.items() for sha in shas}
    target = BranchHistory(repository, tip, sources, pulls)
    upstream = BranchHistory(repository, repository.resolve(trunk), sources, pulls)
    entries = []
    for number in sorted(landed, key=lambda each: upstream.position(landed[each][-1])):
        landing = Landing(tuple(commits[sha] for sha in landed[number]))
        standing = _standing(landing, target, upstream)
        entries.append(BacklogEntry(number, tuple(landed[number]), *standing))
    return tuple(entries)


def _standing(
    landing: Landing, target: BranchHistory, trunk: BranchHistory
) -> tuple[BacklogStatus, str | None]:
    status = target.status(landing)
    if status.is_held:
        return BacklogStatus.THERE, status.holder.sha if status.holder else target.tip
    if (withdrawn := trunk.withdrawal(landing)) and withdrawn.revert:
        return BacklogStatus.REVERTED_ON_TRUNK, withdrawn.revert.sha
    if status.presence is Presence.REVERTED:
        return BacklogStatus.REVERTED_ON_BRANCH, status.revert.sha if status.revert else target.tip
    return BacklogStatus.MISSING, None
