"""Comments that can be written twice and appear once."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

from bot.github.client import GitHub
from bot.github.model import Comment
from bot.github.refusals import NotFound


def on(github: GitHub, number: int) -> Iterator[Comment]:
    return map(Comment.model_validate, github.pages(f"/issues/{number}/comments"))


def find(github: GitHub, number: int, purpose: str) -> Comment | None:
    return next(_ours(github, number, purpose), None)


def only(github: GitHub, number: int, purpose: str) -> Comment | None:
    """Our first comment for this purpose. Any other, which a late write has left, is deleted."""
    ours = _ours(github, number, purpose)
    first = next(ours, None)
    for twin in list(ours):
        with suppress(NotFound):
            github.delete(f"/issues/comments/{twin.id}")
    return first


def put(github: GitHub, number: int, purpose: str, text: str) -> Comment:
    """Make our one comment for `purpose` say `text`. Callers must take turns."""
    body = f"{text}\n\n{marker(purpose)}"
    existing = only(github, number, purpose)
    if existing is None:
        return Comment.model_validate(github.post(f"/issues/{number}/comments", body=body))
    if existing.body == body:
        return existing
    return Comment.model_validate(github.patch(f"/issues/comments/{existing.id}", body=body))


def react(github: GitHub, comment_id: int, reaction: str, on_diff: bool = False) -> None:
    kind = "pulls" if on_diff else "issues"
    github.post(f"/{kind}/comments/{comment_id}/reactions", content=reaction)


def _ours(github: GitHub, number: int, purpose: str) -> Iterator[Comment]:
    """Anyone can paste the hidden id, so the author counts too."""
    ours = (comment for comment in on(github, number) if github.is_own(comment.author))
    return (comment for comment in ours if comment.body.endswith(marker(purpose)))


def marker(purpose: str) -> str:
    return f"<!-- sheriff:{quote(purpose)} -->"
