"""Reviews that suggest changes. Once submitted, one can't be deleted."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.github.client import GitHub
from bot.github.comments import marker
from bot.github.model import Comment


@dataclass(frozen=True)
class LineComment:
    path: str
    start: int
    end: int  # included
    body: str


def find(github: GitHub, number: int, purpose: str) -> str | None:
    """The address of our review for this purpose."""
    reviews = map(Comment.model_validate, github.pages(f"/pulls/{number}/reviews"))
    ours = (each for each in reviews if each.author == github.login)
    return next((each.html_url for each in ours if each.body.endswith(marker(purpose))), None)


def submit(
    github: GitHub, number: int, sha: str, purpose: str, text: str, comments: Sequence[LineComment]
) -> str | None:
    """It neither approves nor requests changes. Returns its address, unless this is a dry run."""
    on_lines = [
        {"path": each.path, "body": each.body, "line": each.end, "side": "RIGHT"}
        | ({"start_line": each.start, "start_side": "RIGHT"} if each.start < each.end else {})
        for each in comments
    ]
    body, path = f"{text}\n\n{marker(purpose)}", f"/pulls/{number}/reviews"
    review = github.post(path, commit_id=sha, event="COMMENT", body=body, comments=on_lines)
    return str(review["html_url"]) if review else None
