"""The repositories that the stories play in, and what Sheriff leaves in them."""

import re
from urllib.parse import unquote

from tests.chaos import runner
from tests.chaos.judge import Comment, Made
from tests.flows.confirmation.lab import PROJECT, WORKFLOW
from tests.flows.lab import propose
from tests.harness import MAINTAINER, visible

TRACKED, SYNCED = "release/2.7", "release/2.8"
POLICY = {
    "upstreams": ["upstream/lab"],
    "cherry_pick": {"pytorchbot": True},
    "merge": {"enabled": True},
    "gate": {"quiet_seconds": 0},
    "sync": {SYNCED: {"labels": ["wanted"], "max_open_prs": 1000}},
}
_OWNERS = ("acme", "globex")  # each has an installation of its own


def create_projects(github, count):
    """Forks of one upstream. The App is not yet installed, so setting the scene sends nothing."""
    upstream = github.create_repository("upstream/lab", installed=False)
    upstream.commit("main", PROJECT | WORKFLOW, "Start")
    for branch in (TRACKED, SYNCED, "sheriff-runs"):
        upstream.create_branch(branch)
    return [Project(upstream, f"{_OWNERS[n % 2]}/lab-{n}") for n in range(count)]


class Project:
    def __init__(self, upstream, name):
        self.upstream, self.name = upstream, name
        self.repo = upstream.github.create_repository(name, upstream.git_dir, False, private=True)
        self.repo.grant(MAINTAINER, "write")
        self._tracker = self.repo.open_issue("[v2.7.0] Release Tracker", labels=["release tracker"])
        self._login = f"{upstream.github.app_slug}[bot]"

    def issue(self):
        return self.repo.open_issue("Requests")

    def proposed(self, upstream=False):
        """An open pull request that touches nothing but a file of its own."""
        repo = self.upstream if upstream else self.repo
        file = f"{repo.owner}-{len(repo.numbered)}.txt"
        return propose(repo, f"Add {file}", {file: f"{file}\n"})

    def merged(self, upstream=False):
        pull = self.proposed(upstream)
        pull.merge("squash")
        return pull

    def made(self, kind, name, number=None):
        return Made(self.name, kind, name, number)

    def replies(self):
        """All of Sheriff's comments, bar the release tracker's."""
        for thread in self.repo.numbered:
            if thread is not self._tracker:
                for comment in self._sheriffs(thread.comments):
                    yield Comment(self.name, thread.number, _purpose(comment), visible(comment))

    def everything_made(self):
        repo = self.repo
        for pull in self._sheriffs(repo.pulls):
            branch = re.sub(r"(/fix_\w{7})_\w+", r"\1", pull.head_ref)  # less the patch's digest
            yield self.made("pull request", branch, pull.number)
            for check in repo.check_runs:
                if (check.head_sha, check.name) == (pull.head_sha, "Sheriff / conflicts"):
                    yield self.made("conflicts check", pull.head_ref)
        for pull in repo.pulls:
            for number in re.findall(r"(?m)^Cherry-picked to .*/(\d+)$", pull.body):
                yield self.made("note", repo.pull(int(number)).head_ref)
        for entry in self._sheriffs(self._tracker.comments):
            number = _purpose(entry).removeprefix("tracker/")
            yield self.made("tracker entry", repo.pull(int(number)).head_ref)
        for issue in self._sheriffs(repo.issues):
            yield self.made("issue", issue.title)
        yield from self._acts()

    def _acts(self):
        repo = self.repo
        for pull in (each for each in repo.pulls if each.merged_by == self._login):
            yield self.made("merge", pull.head_sha)
        for run in repo.runs:
            yield from (self.made("re-run", run.head_sha) for _ in run.attempts[1:])
        for orders in map(runner.orders_in, runner.dispatched(repo)):
            yield self.made("trial" if orders.task == "trial" else "dispatch", orders.given["head"])
        for review in self._sheriffs(each for pull in repo.pulls for each in pull.reviews):
            yield self.made("review", review.commit)

    def _sheriffs(self, things):
        return [each for each in things if each.author == self._login]


def _purpose(comment):
    return unquote(comment.body.rpartition("<!-- sheriff:")[2].removesuffix(" -->"))
