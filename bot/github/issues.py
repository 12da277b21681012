"""Issues, and what pull requests share with them: labels, milestones and events."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from pydantic import AliasPath, Field

from bot.github.client import GitHub
from bot.github.comments import marker
from bot.github.model import Inner, Issue, Model
from bot.github.refusals import NotFound


class IssueEvent(Model):
    event: str
    actor: Annotated[str, Inner] = Field("ghost", validation_alias=AliasPath("actor", "login"))
    commit_id: str | None = None
    created_at: datetime | None = None
    label: Annotated[str, Inner] = Field("", validation_alias=AliasPath("label", "name"))
    milestone: Annotated[str, Inner] = Field("", validation_alias=AliasPath("milestone", "title"))


def search(github: GitHub, **filters: str | int) -> Iterator[Issue]:
    """Issues and pull requests alike, newest first."""
    return map(Issue.model_validate, github.pages("/issues", None, **filters))


def events(github: GitHub, number: int) -> list[IssueEvent]:
    """Oldest first."""
    return [IssueEvent.model_validate(each) for each in github.pages(f"/issues/{number}/events")]


def milestones(github: GitHub) -> dict[str, int]:
    return {each["title"]: each["number"] for each in github.pages("/milestones", state="all")}


def label_names(github: GitHub) -> list[str]:
    return [label["name"] for label in github.pages("/labels")]


def put(github: GitHub, purpose: str, title: str, text: str, last_seen: int | None) -> Issue:
    """Make our one issue for `purpose` say `text`. Knowing its number saves a search."""
    body = f"{text}\n\n{marker(purpose)}"
    existing = find(github, purpose, last_seen)
    if existing is None:
        return Issue.model_validate(github.post("/issues", title=title[:256], body=body))
    if existing.body == body:
        return existing
    return Issue.model_validate(github.patch(f"/issues/{existing.number}", body=body))


def find(github: GitHub, purpose: str, last_seen: int | None) -> Issue | None:
    """Our issue for `purpose`: the one `last_seen` if it is still here, or else an open one."""
    if last_seen:
        with suppress(NotFound):  # someone deleted it
            issue = Issue.model_validate(github.get(f"/issues/{last_seen}"))
            # For one that was transferred, GitHub gives what it became in the other repository.
            is_here = issue.html_url == f"{github.repo.html_url}/issues/{last_seen}"
            kind = marker(f"{purpose.partition('/')[0]}/").removesuffix(" -->")  # it may be reused
            if is_here and github.is_own(issue.author) and kind in issue.body:
                return issue
    ours = search(github, creator=github.login, state="open")
    return next((issue for issue in ours if marker(purpose) in issue.body), None)


def close(github: GitHub, issue: Issue) -> None:
    github.patch(f"/issues/{issue.number}", state="closed", state_reason="completed")


def reopen(github: GitHub, issue: Issue) -> None:
    github.patch(f"/issues/{issue.number}", state="open")
