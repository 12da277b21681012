"""Which changes a branch still holds though trunk has reverted them."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.git.patches import read_patches
from bot.git.repository import Commit, Repository
from bot.history import likeness, messages
from bot.history.branch import BranchHistory
from bot.history.lineage import Lineage
from bot.history.messages import Reversal
from bot.picking.presence import is_undone


@dataclass(frozen=True)
class MissingRevert:
    source: str  # as it landed on trunk
    held: str  # the branch's commit: the source itself, or a pick of it
    revert: str  # trunk's
    relanded: str | None = None  # trunk's corrected version, which the branch lacks


def reverted_on_trunk(
    repository: Repository, branch: str, *, trunk: str
) -> tuple[MissingRevert, ...]:
    """In the order in which trunk reverted them, which is the order to revert them in."""
    tip, trunk = repository.resolve(branch), repository.resolve(trunk)
    suspects = _suspects(repository, tip, trunk)
    if not suspects:
        return ()
    upstream = BranchHistory(repository, trunk, suspects)
    reverts = {each: revert for each in suspects if (revert := upstream.reverter(each))}
    relands = {each: upstream.relanding(each, revert) for each, revert in reverts.items()}
    target = BranchHistory(repository, tip, [*suspects, *filter(None, relands.values())])

    missing_reverts: list[MissingRevert] = []
    covered: set[Commit] = set()  # a merge stands for the commits inside it
    for source in sorted(reverts, key=lambda each: -upstream.position(each.sha)):
        held, reland = target.holder(source), relands[source]
        if held is None or held in covered or is_undone(repository, held, tip):
            continue
        if reland and _has_correction(repository, target.holder(reland), held, reland):
            continue
        covered |= {held, *repository.merged_by(held)}
        missing_reverts.append(
            MissingRevert(source.sha, held.sha, reverts[source].sha, reland.sha if reland else None)
        )
    return tuple(
        sorted(missing_reverts, key=lambda missing_revert: upstream.position(missing_revert.revert))
    )


def _has_correction(
    repository: Repository, copy: Commit | None, held: Commit, reland: Commit
) -> bool:
    """A backport made by hand may pass for a copy of both landings. Then its lines decide."""
    if copy != held:
        return copy is not None
    patches = read_patches(repository, [held, reland])
    return likeness.is_same(patches[held.sha], patches[reland.sha])


def _suspects(repository: Repository, tip: str, trunk: str) -> list[Commit]:
    """All that trunk's reverts since the branch point may refer to."""
    since = repository.log(trunk, f"^{tip}", "--")
    claims = [claim for commit in since if (claim := messages.reversal(commit.message))]
    lineage = Lineage(repository)
    named = lineage.known(sha for claim in claims for sha in claim.commits)
    inner = [commit for merge in named for commit in repository.merged_by(merge)]
    vague = [claim for claim in claims if not lineage.known(claim.commits)]
    found = dict.fromkeys([*named, *inner, *_described_by(repository, vague, trunk)])
    # When trunk reverts a revert it lands a feature again, which a release hasn't asked for.
    return [commit for commit in found if not messages.is_revert(commit.message)]


def _described_by(repository: Repository, claims: Sequence[Reversal], trunk: str) -> list[Commit]:
    """The commits with a title or number that a revert gives in place of an id."""
    titles = {claim.title for claim in claims if claim.title}
    numbers = {pull.number for claim in claims for pull in claim.pulls}
    words = [*titles, *(f"{prefix}{number}" for number in numbers for prefix in ("#", "/pull/"))]
    if not words:
        return []
    greps = (f"--grep={word[:200]}" for word in words)
    return [
        commit
        for commit in repository.log("--fixed-strings", *greps, trunk, "--")
        if messages.title(commit.message) in titles
        or ((pull := messages.own_pull(commit.message)) and pull.number in numbers)
    ]
