"""From a pull request to the commits that it landed as, and back."""

from dataclasses import dataclass

from bot.git.repository import Commit, Repository
from bot.history import messages
from bot.history.messages import PullRef


@dataclass(frozen=True)
class PullFacts:
    repository: str  # owner/name
    number: int
    merged: bool
    merge_commit_sha: str | None
    head_sha: str  # fetched, with its commits
    commit_count: int
    closed_by: str | None = None  # the commit that closed it, if known


def landed(repository: Repository, facts: PullFacts, base_tip: str) -> tuple[str, ...]:
    """The commits to pick, oldest first; none if the pull request hasn't landed on `base_tip`.

    For ghstack, whose pull requests have made-up bases, `base_tip` is trunk's.
    """
    tip = repository.resolve(base_tip)
    # Until the merge, merge_commit_sha is only GitHub's trial.
    if facts.merged and (last := _on_branch(repository, facts.merge_commit_sha, tip)):
        return _ending_at(repository, facts, last)
    if pushed := _pushed_by_bot(repository, facts, tip):
        return pushed
    if last := _on_branch(repository, facts.closed_by, tip):
        # Another pull request that says "closes #12" is not a landing of #12.
        owner = messages.own_pull(last.message)
        if owner is None or owner.may_be(PullRef(facts.repository, facts.number)):
            return _ending_at(repository, facts, last)
    return ()


def pull_request_of(repository: Repository, sha: str, home: str, tip: str) -> PullRef | None:
    """The pull request that brought a commit to the branch at `tip`, if git knows.

    A bare number is taken to be of `home`, the repository that the branch belongs to.
    A rebase merge leaves no trace in git.
    """
    commit = repository.commit(repository.resolve(sha))
    pull = messages.own_pull(commit.message)
    if pull is None and (merge := _merge_of(repository, commit.sha, repository.resolve(tip))):
        pull = messages.own_pull(merge.message)
    return PullRef(pull.repository or home, pull.number) if pull else None


def landing_of(repository: Repository, sha: str, tip: str) -> str:
    """The commit by which `sha` came to the branch at `tip`: a merge, or else itself."""
    merge = _merge_of(repository, sha, tip)
    return merge.sha if merge else sha


def _merge_of(repository: Repository, sha: str, tip: str) -> Commit | None:
    """The merge by which a commit joined the branch's first-parent line."""
    later = {c.sha: c for c in repository.log("--ancestry-path", tip, f"^{sha}", "--")}
    commit = later.get(tip)
    while commit and commit.parents[0] in later:
        commit = later[commit.parents[0]]
    return commit if commit and commit.parents[0] != sha else None


def _on_branch(repository: Repository, sha: str | None, tip: str) -> Commit | None:
    found = repository.find(sha) if sha else None
    return repository.commit(found) if found and repository.is_ancestor(found, tip) else None


def _ending_at(repository: Repository, facts: PullFacts, last: Commit) -> tuple[str, ...]:
    """GitHub names only the last commit, be it a merge, a squash or the end of a rebase."""
    if last.sha == facts.head_sha:  # pushed as it was
        own = repository.log("--first-parent", f"--max-count={facts.commit_count}", last.sha, "--")
        return tuple(commit.sha for commit in reversed(own) if len(commit.parents) < 2)
    if len(last.parents) > 1 or facts.commit_count == 1:
        return (last.sha,)
    head = repository.resolve(facts.head_sha)
    originals = repository.log("--topo-order", "--no-merges", head, f"^{last.sha}", "--")
    # A rebase keeps authors, dates and order, but drops commits that come out empty.
    unmatched = ((commit.authored, commit.subject) for commit in originals)
    rebased = []
    for commit in repository.log("--first-parent", f"--max-count={len(originals)}", last.sha, "--"):
        if len(commit.parents) > 1 or (commit.authored, commit.subject) not in unmatched:
            break
        rebased.append(commit.sha)
    return tuple(reversed(rebased)) or (last.sha,)


def _pushed_by_bot(repository: Repository, facts: PullFacts, tip: str) -> tuple[str, ...]:
    """The latest run of commits with this pull request's trailer: it may have landed twice."""
    pull = PullRef(facts.repository, facts.number)
    head = repository.find(facts.head_sha)
    since = [f"^{parent}" for parent in repository.commit(head).parents] if head else []
    mention = ("--fixed-strings", f"--grep=/pull/{facts.number}")
    run: list[Commit] = []
    for commit in repository.log("--topo-order", *mention, tip, *since, "--"):
        owner = messages.own_pull(commit.message)
        is_ours = owner and owner.repository and owner.may_be(pull)
        if is_ours and (not run or run[-1].parents[:1] == (commit.sha,)):
            run.append(commit)
    return tuple(commit.sha for commit in reversed(run))
