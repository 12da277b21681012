"""What a job changed on GitHub, in a line each, for the dashboard."""

import re
from dataclasses import dataclass
from typing import Any

_MARKUP = re.compile(r"^#+ |\*\*|</?(?:details|summary|sub)>|\N{WORD JOINER}")
_LINK = re.compile(r"\[((?:\\.|[^\]\\])*)\]\([^)]*\)")
_ESCAPE = re.compile(r"(`[^`]+`)|\\(.)")
_THREAD = re.compile(r"https?://\S+/(?:pull|issues)/(\d+)")
_BY_ENDING = {
    "cancel": "Cancelled a run",
    "dispatches": "Dispatched a test run",
    "merge": "Merged it",
    "reviews": "Posted a review",
    "rerun": "Asked for a re-run",
    "rerun-failed-jobs": "Asked for a re-run of the failed jobs",
}


@dataclass(frozen=True)
class Effect:
    what: str  # a few words
    url: str = ""
    text: str = ""  # how it begins, in plain text with `code spans`

    @property
    def withheld(self) -> "Effect":
        """As a dry run has it."""
        return Effect(f"Would have {self.what[0].lower()}{self.what[1:]}", text=self.text)


def effect_of(verb: str, path: str, body: Any, answer: Any) -> Effect | None:
    """None for what is too small to tell of. A call with no words here is shown as it was made."""
    body, made = body or {}, answer if isinstance(answer, dict) else {}
    url = str(made.get("html_url") or "")
    match verb, *path.split("/")[1:]:
        case "POST", "issues", number, "comments":
            return Effect(f"Commented on #{number}", url, _opening(body["body"], url))
        case "PATCH", "issues", "comments", _:
            return Effect("Updated its comment", url, _opening(body["body"], url))
        case "POST", ("issues" | "pulls") as kind:
            noun = "issue" if kind == "issues" else "pull request"
            return Effect(f"Opened {noun} #{made.get('number')}", url, body["title"])
        case "PATCH", "issues" | "pulls", number:
            done = {"closed": "Closed", "open": "Reopened"}.get(body.get("state", ""), "Edited")
            return Effect(f"{done} #{number}", url)
        case _, "check-runs", *_:
            title = body.get("output", {}).get("title", "")
            return Effect(f"Set the check {made.get('name', '')}".strip(), url, title)
        case "POST", "issues", number, "labels":
            return Effect(f"Labelled #{number}", "", ", ".join(body["labels"]))
        case "POST" | "PUT", *_, last if last in _BY_ENDING:
            return Effect(_BY_ENDING[last], url)
        case *_, "graphql":
            is_ready = "markPullRequestReadyForReview" in body["query"]
            return Effect("Marked a draft as ready" if is_ready else "Called GraphQL")
        case (_, "git", *_) | (*_, "reactions" | "assignees" | "requested_reviewers"):
            return None
    return Effect(f"Called {verb} {path}", url)


def _opening(markdown: str, url: str) -> str:
    """A comment's first line. The address of a thread in its own repository becomes a number."""
    line = _LINK.sub(r"\1", _MARKUP.sub("", markdown.strip().partition("\n")[0]))
    if line.startswith("|"):  # a table's heading says nothing
        return ""
    home = "/".join(url.split("/")[:5]) + "/"
    line = _THREAD.sub(lambda m: f"#{m[1]}" if m[0].startswith(home) else m[0], line)
    return _ESCAPE.sub(lambda found: found[1] or found[2], line)
