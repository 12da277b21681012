"""The parts of webhook payloads that handlers read."""

from datetime import datetime
from typing import Annotated, ClassVar

from pydantic import AliasPath, Field

from bot.github.model import Comment, Inner, Issue, Label, Model, Pull


class Envelope(Model):
    """Enough of any payload to route it."""

    action: str | None = None
    repo: str | None = Field(None, validation_alias=AliasPath("repository", "full_name"))


class Event(Model):
    event: ClassVar[str]  # as in the header X-GitHub-Event
    action: str | None = None
    repo: str = Field(validation_alias=AliasPath("repository", "full_name"))
    sender: Annotated[str, Inner] = Field("ghost", validation_alias=AliasPath("sender", "login"))


class CommentEvent(Event):
    event = "issue_comment"
    issue: Issue
    comment: Comment


class ReviewCommentEvent(CommentEvent):
    """A comment on a line of the diff."""

    event = "pull_request_review_comment"
    issue: Pull = Field(validation_alias="pull_request")


class _Review(Comment):
    created_at: datetime | None = Field(None, validation_alias="submitted_at")


class ReviewEvent(ReviewCommentEvent):
    event = "pull_request_review"
    comment: _Review = Field(validation_alias="review")


class PullEvent(Event):
    event = "pull_request"
    pull: Pull = Field(validation_alias="pull_request")
    label: Label | None = None


class PushedCommit(Model):
    id: str
    message: str
    author: Annotated[str, Inner] = Field("", validation_alias=AliasPath("author", "name"))
    timestamp: datetime | None = None
    added: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.added, *self.modified, *self.removed)


class PushEvent(Event):
    event = "push"
    ref: str
    before: str
    after: str
    created: bool = False
    deleted: bool = False
    forced: bool = False
    commits: tuple[PushedCommit, ...] = ()  # at most 2,048
    trunk: str = Field(validation_alias=AliasPath("repository", "default_branch"))

    @property
    def branch(self) -> str | None:
        """None for a tag."""
        return self.ref.removeprefix("refs/heads/") if self.ref.startswith("refs/heads/") else None
