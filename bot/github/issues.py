"""Issues, and what pull requests share with them: labels, milestones and events."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import AliasPath, Field

from bot.github.api import NotFound
from bot.github.client import GitHub
from bot.github.comments import marker
from bot.github.model import Issue, Model


class IssueEvent(Model):
    event: str
    actor: str = Field("ghost", validation_alias=AliasPath("actor", "login"))
    commit_id: str | None = None
    label: str = Field("", validation_alias=AliasPath("label", "name"))
    milestone: str = Field("", validation_alias=AliasPath("milestone", "title"))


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
    existing = _ours(github, purpose, last_seen)
    if existing is None:
        return Issue.model_validate(github.post("/issues", title=title[:256], body=body))
    if existing.body == body:
        return existing
    return Issue.model_validate(github.patch(f"/issues/{existing.number}", body=body))


def close(github: GitHub, number: int) -> None:
    github.patch(f"/issues/{number}", state="closed", state_reason="completed")


def _ours(github: GitHub, purpose: str, last_seen: int | None) -> Issue | None:
    if last_seen:
        with suppress(NotFound):  # someone deleted it
            return Issue.model_validate(github.get(f"/issues/{last_seen}"))
    ours = search(github, creator=github.login, state="open")
    return next((issue for issue in ours if issue.body.endswith(marker(purpose))), None)
