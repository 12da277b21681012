"""From a pull request to what it landed, and from a commit to its pull request."""

from dataclasses import dataclass, replace

from bot.errors import BadInput
from bot.git.repository import Commit
from bot.github import issues, past, pulls
from bot.github.client import GitHub
from bot.github.model import Pull, Repo
from bot.history import messages
from bot.history.landed import PullFacts, landed, pull_request_of
from bot.history.landing import Landing
from bot.history.messages import PullRef
from bot.jobs.job import Context
from bot.store import proposals


@dataclass(frozen=True)
class SourcePull:
    repo: Repo
    upstream: str | None  # its repository, if that isn't ours
    pull: Pull
    trunk: str  # the tip of the branch that it lands on, where a revert would be
    commits: tuple[str, ...]  # none, unless it has landed

    @property
    def name(self) -> str:
        return f"{self.upstream or ''}#{self.pull.number}"

    @property
    def is_for_trunk(self) -> bool:
        base = self.pull.base.ref
        return base == self.repo.default_branch or base.startswith("gh/")


def pull_of(context: Context, sha: str, tip: str, github: GitHub | None = None) -> int | None:
    """The pull request that brought a commit to the branch at `tip`, in ours or in `github`.

    GitHub is asked where git can't tell: after a rebase, or if a pick kept its original's number.
    """
    github, repository = github or context.github, context.mirror.repository
    named = pull_request_of(repository, sha, github.name, tip)
    number = named.number if named and named.may_be(PullRef(github.name, named.number)) else None
    if number and not messages.origins(repository.commit(sha).message):
        return number
    pull = past.pull_that_landed(github, sha)
    return pull.number if pull else number


def landing_of_pull(context: Context, source: SourcePull) -> Landing:
    """What a pull request landed, and the change that it copies if it is a backport."""
    commits = tuple(context.mirror.repository.commits(source.commits))
    own = PullRef(source.repo.full_name, source.pull.number)
    if source.is_for_trunk or not commits:
        return Landing(commits, own)
    record = (
        None
        if source.upstream
        else proposals.get(context.database, context.github.name, own.number)
    )
    return Landing(commits, own, (record and record.landing) or origin_of(context, commits[-1]))


def origin_of(context: Context, commit: Commit) -> str | None:
    """The first commit in the line of picks that led to this one."""
    changes = messages.origins(commit.message)
    known = context.mirror.repository.commits(changes[0][:1]) if len(changes) == 1 else []
    return (origin_of(context, known[0]) or known[0].sha) if known else None


def stacked_above(context: Context, source: SourcePull) -> dict[int, Commit]:
    """The pull requests of its ghstack that landed on top of it, each with its latest commit."""
    repository, number = context.mirror.repository, source.pull.number
    listed = messages.stacked_above(source.pull.body)
    later = repository.log("--first-parent", "--reverse", f"{source.commits[-1]}..{source.trunk}")
    above = {
        pull.number: commit
        for commit in later
        if (pull := messages.own_pull(commit.message))
        and (pull.number in listed or number in messages.stacked_on(commit.message))
        and not messages.is_revert(commit.message)
    }
    return dict(sorted(above.items(), key=lambda each: later.index(each[1])))


def fetch_source(context: Context, number: int, upstream: str | None = None) -> SourcePull:
    github = context.github.elsewhere(upstream) if upstream else context.github
    pull = pulls.get(github, number)
    # ghstack gives each pull request a made-up base, and any base may have been deleted since.
    base = None if pull.base.ref.startswith("gh/") else pull.base.ref
    url = github.repo.clone_url
    trunk = (base and context.mirror.fetch_branch(base, url)) or fetch_trunk(context, github)
    commits = landed_commits(context, github, pull, trunk)
    return SourcePull(github.repo, upstream, pull, trunk, commits)


def fetch_trunk(context: Context, github: GitHub) -> str:
    return fetch_tip(context, github, github.repo.default_branch)


def fetch_tip(context: Context, github: GitHub, branch: str) -> str:
    if tip := context.mirror.fetch_branch(branch, github.repo.clone_url):
        return tip
    raise BadInput(f"{github.name} has no branch `{branch}`. Check its name in Sheriff's settings.")


def fetch_branch_or_tag(context: Context, github: GitHub, name: str) -> str:
    mirror, url = context.mirror, github.repo.clone_url
    if tip := mirror.fetch_branch(name, url) or mirror.fetch_tag(name, url):
        return tip
    raise BadInput(
        f"{github.name} has no branch or tag `{name}`. Check its name in Sheriff's settings."
    )


def landed_commits(context: Context, github: GitHub, pull: Pull, trunk: str) -> tuple[str, ...]:
    # Even if an open one landed once, it was reverted, and will land again.
    return () if pull.state == "open" else last_landing(context, github, pull, trunk)


def last_landing(context: Context, github: GitHub, pull: Pull, trunk: str) -> tuple[str, ...]:
    """What it landed as, though a revert may have reopened it since."""
    merged = pull.merged_at is not None
    if not (merged and pull.commits == 1):  # its own commits tell a rebase from a squash
        context.mirror.fetch_pull(pull.number, github.repo.clone_url)
    facts = PullFacts(
        github.repo.full_name,
        pull.number,
        merged,
        pull.merge_commit_sha,
        pull.head.sha,
        pull.commits or 1,
    )
    repository = context.mirror.repository
    if commits := landed(repository, facts, trunk):
        return commits
    closings = [e.commit_id for e in issues.events(github, pull.number) if e.event == "closed"]
    if closings and closings[-1]:
        return landed(repository, replace(facts, closed_by=closings[-1]), trunk)
    return ()
