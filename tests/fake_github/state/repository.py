"""A repository: its people, its branches, and the lists of all that it holds."""

import fnmatch
import shutil
import time

from tests.fake_github.git import ZERO, Git
from tests.fake_github.payloads import accounts, repositories
from tests.fake_github.refusals import Refusal, first
from tests.fake_github.state import pushes
from tests.fake_github.state.acting import Turns, action
from tests.fake_github.state.checks import CheckRun, Status
from tests.fake_github.state.issues import Issue, Label, Milestone
from tests.fake_github.state.pulls import Pull
from tests.fake_github.state.runs import Run, Workflow
from tests.fake_github.webhooks import Delivery

_ROLES = ("admin", "maintain", "write", "triage", "read")


class Repository:
    default_branch = "main"

    def __init__(self, github, full_name, source, private, parent=None):
        self.github = github
        self.id = github.next_id()
        self.full_name = full_name
        self.owner, self.name = full_name.split("/")
        self.private = private
        self.parent = parent
        self.created_at = time.time()
        self.url = f"{github.api_url}/repos/{full_name}"
        self.html_url = f"{github.web_url}/{full_name}"
        self.clone_url = f"{self.html_url}.git"
        self.git_dir = github.folder / self.owner / f"{self.name}.git"
        self.store = Git.create(self.git_dir, source)
        self._turns = parent._turns if parent else Turns()
        self._announced = self.store.refs() if source else {}

        self.allows_drafts = True
        self.executes_runs = False  # True: a dispatched run starts at once, in the background
        self.runner_environment = {}  # variables that the runner's machine adds to each step
        self.secrets = {}
        self.required_checks = set()  # by name; a merge through the API needs each to have passed
        self.roles = {self.owner.lower(): "admin"}
        self.protected = set()
        self.signed_only = set()  # globs over the branches whose ruleset wants signatures
        self.signed = set()  # the commits that GitHub made and signed
        self.push_faults = []  # the next pushes fail, with these reasons
        self.numbered = []  # issues and pull requests share one sequence
        self.labels = {}
        self.milestones = []
        self.workflows = {}
        self.runs = []
        self.check_runs = []
        self.statuses = []
        self.runners = []
        github.repositories[full_name.lower()] = self

    def __repr__(self):
        return f"<Repository {self.full_name}>"

    # People

    def grant(self, login, role):
        assert role in _ROLES, role
        self.roles[login.lower()] = role

    def role(self, login):
        return self.roles.get((login or "").lower())

    def can_push(self, login):
        return self.role(login) in ("admin", "maintain", "write")

    @property
    def installation(self):
        installation = self.github.installations.get(self.owner)
        return installation if installation and self in installation.repositories else None

    # Git

    @action
    def git(self, *arguments):
        """Run git in the bare repository. A ref that it moves counts as pushed by the owner."""
        output = self.store(*arguments)
        self.announce_pushes(self.owner)
        return output

    @property
    def branches(self):
        refs = self.store.refs().items()
        return {ref[11:]: sha for ref, sha in refs if ref.startswith("refs/heads/")}

    @action
    def commit(self, branch, files, message="Change files", author="contributor"):
        """Push a commit; None deletes a file. A new branch starts from the default one."""
        tips = self.branches
        parent = tips.get(branch, tips.get(self.default_branch))
        self.store.commit(branch, parent, files, message, author)
        self.announce_pushes(author)
        return self._announced[f"refs/heads/{branch}"]

    @action
    def move_ref(self, ref, start, by):
        """Point a ref at `start`, or delete it if that is None."""
        self.store("update-ref", *((ref, start) if start else ("-d", ref)))
        self.announce_pushes(by)

    def create_branch(self, name, start="main", by="contributor"):
        self.move_ref(f"refs/heads/{name}", f"{start}^{{commit}}", by)

    def delete_branch(self, name, by="contributor"):
        self.move_ref(f"refs/heads/{name}", None, by)

    def protect(self, branch):
        """Refuse pushes to a branch, or to all that match a glob."""
        self.protected.add(branch)

    def is_protected(self, branch):
        return any(fnmatch.fnmatchcase(branch, pattern) for pattern in self.protected)

    @action
    def announce_pushes(self, by):
        """React to every ref that has moved since the last call."""
        before, after = self._announced, self.store.refs()
        self._announced = after
        for ref in sorted(before.keys() | after.keys()):
            if before.get(ref) != after.get(ref):
                pushes.announce(self, ref, before.get(ref, ZERO), after.get(ref, ZERO), by)

    @action
    def fork(self, owner):
        """`owner`'s fork, made on first use. As on GitHub, forks share their objects."""
        full_name = f"{owner}/{self.name}"
        if full_name.lower() not in self.github.repositories:
            fork = Repository(self.github, full_name, self.git_dir, self.private, parent=self)
            shutil.rmtree(fork.git_dir / "objects")
            (fork.git_dir / "objects").symlink_to(self.git_dir / "objects")
        fork = self.github.repository(full_name)
        assert fork.parent is self, f"{full_name} exists, and is no fork of {self.full_name}"
        return fork

    # Issues and pull requests

    @property
    def issues(self):
        return [each for each in self.numbered if not isinstance(each, Pull)]

    @property
    def pulls(self):
        return [each for each in self.numbered if isinstance(each, Pull)]

    def issue(self, number):
        issue = first(each for each in self.numbered if each.number == number)
        if moved := issue.transferred_to:
            location = f"{moved.repo.url}/issues/{moved.number}"
            raise Refusal(301, "Moved Permanently", headers={"Location": location})
        return issue

    def pull(self, number):
        return first(each for each in self.pulls if each.number == number)

    @action
    def open_issue(self, title, body="", author="contributor", labels=(), milestone=None):
        issue = Issue(self, title, body, author)
        issue.publish(labels, milestone)
        return issue

    @action
    def open_pull(
        self, title, head, base="main", author="contributor", body="", fork=False, draft=False
    ):
        """With `fork`, the branch `head` moves to the author's fork, unless it is there already."""
        source = self.fork(author) if fork else self
        if fork and head in self.branches:
            source.create_branch(head, self.branches[head], author)
            if head != self.default_branch:
                self.delete_branch(head, author)
        pull = Pull(self, title, body, author, source, head, base, draft)
        pull.publish()
        return pull

    def label(self, name):
        """The label of that name in any letter case, made on first use."""
        if name.lower() not in self.labels:
            self.labels[name.lower()] = Label(self, self.github.next_id(), name)
        return self.labels[name.lower()]

    def milestone(self, title):
        """The milestone of that title, made on first use."""
        if all(each.title != title for each in self.milestones):
            number = len(self.milestones) + 1
            self.milestones.append(Milestone(self, self.github.next_id(), number, title))
        return first(each for each in self.milestones if each.title == title)

    # CI

    def workflow(self, path, name):
        if path not in self.workflows:
            self.workflows[path] = Workflow(self, self.github.next_id(), name, path)
        return self.workflows[path]

    @action
    def add_run(
        self, sha, workflow="trunk", event="push", branch="main", actor="contributor", queued=False
    ):
        """Start a workflow run. For a pull request, `branch` is its head branch."""
        flow = self.workflow(f".github/workflows/{workflow}.yml", workflow)
        run = Run(flow, self.store.resolve(sha), event, branch, actor)
        run.request()
        if not queued:
            run.start()
        return run

    @action
    def add_check_run(self, sha, name, conclusion="failure", app="other-ci", **fields):
        """A check run of another App; with no conclusion it is still running."""
        check = CheckRun(self, self.github.other_app(app), sha, name)
        check.publish(
            {"conclusion": conclusion, **fields}
            if conclusion
            else {"status": "in_progress", **fields}
        )
        return check

    @action
    def add_status(self, sha, context, state="failure", by="other-ci", **fields):
        status = Status(self, self.github.next_id(), sha, context, state, by, **fields)
        status.publish()
        return status

    def add_runner(self, name, labels, online=True, busy=False):
        self.runners.append((self.github.next_id(), name, labels, online, busy))

    def stop_runs(self):
        for run in list(self.runs):
            run.stop()

    # Webhooks

    def acting(self, wait=True):
        return self._turns.take(wait)

    def hears(self, event):
        return self.installation is not None and event in self.github.app.events

    def emit(self, event, sender, describe):
        """Queue a webhook. `describe` gives its own fields, and runs only if the App listens."""
        if self.hears(event):
            payload = {
                "repository": repositories.repository(self),
                "sender": accounts.user(self.github, sender),
                "installation": accounts.identity("Installation", self.installation.id),
                **describe(),
            }
            delivery = Delivery(self.github.next_id(), event, payload)
            self._turns.last_delivery = self.github.courier.post(delivery)
