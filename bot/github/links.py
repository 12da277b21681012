"""Links to jobs, runs and pull requests. They are parsed for ids, and never fetched."""

import re
from dataclasses import dataclass
from typing import Literal, cast

Kind = Literal["job", "run", "pull"]

_ID = r"[0-9]{1,18}"
_LINK = re.compile(
    r"https?://(?:www\.)?(?P<host>[\w.:-]+)/(?P<repo>\w[\w-]*/(?!\.+/)[\w.-]+)/(?:"
    rf"(?:actions/runs/{_ID}/job/|runs/|pull/{_ID}/checks\?check_run_id=)(?P<job>{_ID})"
    rf"|actions/runs/(?P<run>{_ID})(?!/job)"
    rf"|pull/(?P<pull>{_ID})"
    r")\b",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Link:
    host: str
    repo: str
    kind: Kind
    id: int  # a pull request's number

    def belongs_to(self, repo_url: str) -> bool:
        return repo_url.lower().partition("://")[2] == f"{self.host}/{self.repo}"


def parse(url: str) -> Link | None:
    """What this address points to, in any repository."""
    found = _LINK.match(url)
    return _link(found) if found else None


def within(text: str, repo_url: str) -> list[Link]:
    """The links in a text to the repository with this `html_url`, in order and once each."""
    links = dict.fromkeys(map(_link, _LINK.finditer(text)))
    return [link for link in links if link.belongs_to(repo_url)]


def _link(found: re.Match[str]) -> Link:
    kind = cast(Kind, found.lastgroup)
    return Link(found["host"].lower(), found["repo"].lower(), kind, int(found[kind]))
