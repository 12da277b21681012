"""Issues, and the conversation that pull requests share with them."""

import time
from dataclasses import dataclass, field

from tests.fake_github.payloads import issues as payloads
from tests.fake_github.refusals import check_length, invalid
from tests.fake_github.state.acting import action


@dataclass(eq=False)
class Label:
    repo: object
    id: int
    name: str
    color: str = "ededed"
    description: str | None = None


@dataclass(eq=False)
class Milestone:
    repo: object
    id: int
    number: int
    title: str
    state: str = "open"
    created_at: float = field(default_factory=time.time)


@dataclass(eq=False)
class Event:
    issue: object
    id: int
    name: str
    actor: str
    commit: str | None
    details: dict
    created_at: float = field(default_factory=time.time)


@dataclass(eq=False)
class Reaction:
    id: int
    author: str
    content: str
    created_at: float = field(default_factory=time.time)


class Comment:
    def __init__(self, issue, author, body):
        _check_comment(body)
        self.issue, self.repo = issue, issue.repo
        self.id = self.repo.github.next_id()
        self.author, self.body = author, body
        self.history = []  # earlier bodies, oldest first
        self.reacted = []
        self.created_at = self.updated_at = time.time()
        self.url = f"{self.repo.url}/issues/comments/{self.id}"
        self.html_url = f"{issue.html_url}#issuecomment-{self.id}"

    def __repr__(self):
        return f"<Comment by {self.author}: {self.body!r}>"

    @property
    def reactions(self):
        return [reaction.content for reaction in self.reacted]

    @action
    def edit(self, body, by=None):
        _check_comment(body)
        if body != self.body:
            self.history.append(self.body)
            self.body, self.updated_at = body, time.time()
            self.announce("edited", by, changes={"body": {"from": self.history[-1]}})

    @action
    def delete(self, by=None):
        self.issue.comments.remove(self)
        self.announce("deleted", by)

    def announce(self, what, by, **extra):
        self.issue.updated_at = time.time()
        self.repo.emit(
            "issue_comment",
            by or self.author,
            lambda: {
                "action": what,
                "issue": payloads.issue(self.issue),
                "comment": payloads.comment(self),
                **extra,
            },
        )


class Issue:
    is_pull = False
    transferred_to = None

    def __init__(self, repo, title, body, author):
        self._check(title, body)
        self.repo = repo
        self.id = repo.github.next_id()
        self.number = len(repo.numbered) + 1
        self.title, self.body, self.author = title, body or "", author
        self.history = []  # earlier bodies, oldest first
        self.state = "open"
        self.state_reason = self.closed_at = self.closed_by = self.milestone = None
        self.labels, self.assignees, self.comments, self.events, self.reacted = [], [], [], [], []
        self.created_at = self.updated_at = time.time()
        self.html_url = f"{repo.html_url}/{'pull' if self.is_pull else 'issues'}/{self.number}"

    def __repr__(self):
        return f"<{type(self).__name__} #{self.number} {self.state}: {self.title!r}>"

    def publish(self, labels=(), milestone=None):
        self.repo.numbered.append(self)
        self.announce("opened", self.author)
        for name in labels:
            self.label(name, self.author)
        self.set_milestone(milestone, self.author)

    @action
    def comment(self, login, body):
        comment = Comment(self, login, body)
        self.comments.append(comment)
        comment.announce("created", login)
        return comment

    @action
    def edit(self, title=None, body=None, by=None):
        by = by or self.author
        self._check(self.title if title is None else title, body)
        changes = {}
        if title not in (None, self.title):
            self.record("renamed", by, rename={"from": self.title, "to": title})
            changes["title"], self.title = {"from": self.title}, title
        if body not in (None, self.body):
            self.history.append(self.body)
            changes["body"], self.body = {"from": self.body}, body
        if changes:
            self.announce("edited", by, changes=changes)

    @action
    def close(self, by="maintainer", commit=None, reason="completed"):
        if self.state == "open":
            self.state, self.closed_at, self.closed_by = "closed", time.time(), by
            self.state_reason = None if self.is_pull else reason
            self.record("closed", by, commit)
            self.announce("closed", by)

    def transfer(self, repo):
        self.transferred_to = repo.open_issue(self.title, self.body, self.author)
        return self.transferred_to

    @action
    def reopen(self, by="maintainer"):
        if self.state == "closed":
            self.state, self.closed_at, self.closed_by = "open", None, None
            self.state_reason = "reopened"
            self.record("reopened", by)
            self.announce("reopened", by)

    @action
    def label(self, name, by="maintainer"):
        check_length("Label", "name", name, 50)
        label = self.repo.label(name)
        if label.name not in self.labels:
            self.labels.append(label.name)
            self._announce_label("labeled", label, by)

    @action
    def unlabel(self, name, by="maintainer"):
        label = self.repo.label(name)
        self.labels.remove(label.name)
        self._announce_label("unlabeled", label, by)

    @action
    def set_milestone(self, title, by="maintainer"):
        previous, wanted = self.milestone, title and self.repo.milestone(title)
        if previous is not wanted:
            self.milestone = wanted
            for what, milestone in (("demilestoned", previous), ("milestoned", wanted)):
                if milestone:
                    self.record(what, by, milestone={"title": milestone.title})
                    self.announce(what, by, milestone=payloads.milestone(milestone))

    def record(self, name, by, commit=None, **details):
        self.events.append(Event(self, self.repo.github.next_id(), name, by, commit, details))

    def announce(self, what, by, **extra):
        self.updated_at = time.time()
        self.repo.emit(
            "issues", by, lambda: {"action": what, "issue": payloads.issue(self), **extra}
        )

    def _announce_label(self, what, label, by):
        self.record(what, by, label={"name": label.name, "color": label.color})
        self.announce(what, by, label=payloads.label(label))

    def _check(self, title, body):
        resource = "PullRequest" if self.is_pull else "Issue"
        if not title.strip():
            raise invalid(resource, "missing_field", field="title")
        check_length(resource, "title", title, 256)
        check_length(resource, "body", body)


def _check_comment(body):
    if not body.strip():
        raise invalid("IssueComment", "unprocessable", field="data", message="Body cannot be blank")
    check_length("IssueComment", "body", body)
