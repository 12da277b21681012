"""Which of trunk's reverts a branch has yet to follow."""

from collections.abc import Sequence

from bot.git.repository import Commit, Repository
from bot.history import messages
from bot.history.branch import BranchHistory
from bot.history.lineage import Lineage
from bot.history.messages import Reversal
from bot.history.missing_reverts import LONG_AFTER, MissingRevert, missing_reverts


def reverted_on_trunk(
    repository: Repository, branch: str, *, trunk: str, doubtful: bool = False
) -> tuple[MissingRevert, ...]:
    """In the order in which trunk reverted them, which is the order to revert them in.

    Those that the content leaves in doubt are given only on request.
    """
    tip, trunk = repository.resolve(branch), repository.resolve(trunk)
    suspects = _suspects(repository, tip, trunk)
    if not suspects:
        return ()
    histories = (BranchHistory(repository, each, suspects) for each in (tip, trunk))
    return tuple(e for e in missing_reverts(suspects, *histories) if doubtful or not e.doubt)


def _suspects(repository: Repository, tip: str, trunk: str) -> list[Commit]:
    """All that trunk's reverts since the branch point may refer to."""
    words = ("--regexp-ignore-case", "--extended-regexp", "--grep=revert|back(s|ed)? out")
    since = repository.log(*words, trunk, f"^{tip}", "--")
    claims = {commit: claim for commit in since if (claim := messages.reversal(commit.message))}
    lineage = Lineage(repository)
    named = lineage.known(sha for claim in claims.values() for sha in claim.commits)
    inner = [commit for merge in named for commit in repository.merged_by(merge)]
    vague = {commit: claim for commit, claim in claims.items() if not lineage.known(claim.commits)}
    oldest = min((commit.authored_at for commit in vague), default=0) - LONG_AFTER
    described = _described_by(repository, list(vague.values()), trunk, oldest) if vague else []
    # When trunk reverts a revert it lands a feature again, which a release hasn't asked for.
    found = dict.fromkeys([*named, *inner, *described])
    return [commit for commit in found if not messages.is_revert(commit.message)]


def _described_by(
    repository: Repository, claims: Sequence[Reversal], trunk: str, oldest: int
) -> list[Commit]:
    """The commits with a title or number that a revert gives in place of an id."""
    titles = {claim.title for claim in claims if claim.title}
    numbers = {pull.number for claim in claims for pull in claim.pulls}
    shape = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %s")
    listed = repository.run("rev-list", *shape, f"--max-age={max(oldest, 0)}", trunk, "--")
    subjects = (line.partition(" ") for line in listed.data.decode(errors="replace").split("\n"))
    return repository.commits(
        sha
        for sha, _, subject in subjects
        if sha and (messages.title(subject) in titles or messages.number_in(subject) in numbers)
    )
