"""Comments that can be written twice and appear once."""

from collections.abc import Iterator
from urllib.parse import quote

from bot.github.client import GitHub
from bot.github.model import Comment


def on(github: GitHub, number: int) -> Iterator[Comment]:
    return map(Comment.model_validate, github.pages(f"/issues/{number}/comments"))


def find(github: GitHub, number: int, purpose: str) -> Comment | None:
    """Our comment for this purpose. Anyone can paste the hidden id, so the author counts too."""
    ours = (comment for comment in on(github, number) if comment.author == github.login)
    return next((comment for comment in ours if comment.body.endswith(marker(purpose))), None)


def put(github: GitHub, number: int, purpose: str, text: str) -> Comment:
    """Make our one comment for `purpose` say `text`. Callers must take turns."""
    body = f"{text}\n\n{marker(purpose)}"
    existing = find(github, number, purpose)
    if existing is None:
        return Comment.model_validate(github.post(f"/issues/{number}/comments", body=body))
    if existing.body == body:
        return existing
    return Comment.model_validate(github.patch(f"/issues/comments/{existing.id}", body=body))


def react(github: GitHub, comment_id: int, reaction: str) -> None:
    github.post(f"/issues/comments/{comment_id}/reactions", content=reaction)


def marker(purpose: str) -> str:
    return f"<!-- sheriff:{quote(purpose)} -->"
