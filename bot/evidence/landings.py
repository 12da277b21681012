"""The pull request to be picked, and the commits that it landed as."""

from dataclasses import dataclass, replace

from bot.errors import BadInput
from bot.github import issues, links, pulls
from bot.github.client import GitHub
from bot.github.model import Pull, Repo
from bot.history.landed import PullFacts, landed
from bot.jobs.job import Context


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


def upstream_pull(context: Context, url: str) -> tuple[str | None, int]:
    """The repository (None for ours) and the number in a pull request's address."""
    link, home = links.parse(url), context.github.repo
    if link is None or link.kind != "pull":
        raise BadInput(f"`{url}` is not a pull request's address.")
    if link.belongs_to(home.html_url):
        return None, link.id
    site = home.html_url.removesuffix(home.full_name)
    for upstream in context.policy.upstreams:
        if link.belongs_to(site + upstream):
            return upstream, link.id
    raise BadInput(
        f"`{link.host}/{link.repo}` is not an upstream of this repository. "
        "Sheriff's operator can list it under `upstreams` in config.yaml."
    )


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
    raise BadInput(f"{github.name} has no branch `{branch}`. Check its name in config.yaml.")


def landed_commits(context: Context, github: GitHub, pull: Pull, trunk: str) -> tuple[str, ...]:
    if pull.state == "open":  # even if it landed once: it was reverted, and will land again
        return ()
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
