"""Links to jobs, runs, pull requests and commits. They are parsed for ids, and never fetched."""

import re
from dataclasses import dataclass
from typing import Literal, cast

Kind = Literal["job", "run", "pull"]

_ID = r"[0-9]{1,18}"
_REPOSITORY = r"https?://(?:www\.)?(?P<host>[\w.:-]+)/(?P<repo>\w[\w-]*/(?!\.+/)[\w.-]+)"
_LINK = re.compile(
    rf"{_REPOSITORY}/(?:"
    rf"(?:actions/runs/{_ID}/job/|runs/|pull/{_ID}/checks\?check_run_id=)(?P<job>{_ID})"
    rf"|actions/runs/(?P<run>{_ID})(?!/job)"
    rf"|pull/(?P<pull>{_ID})"
    r")\b",
    re.ASCII | re.IGNORECASE,
)
_COMMIT = re.compile(
    rf"{_REPOSITORY}/(?:commit|pull/{_ID}/(?:commits|changes))/(?P<sha>[0-9a-f]{{7,40}})\b",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class _Address:
    host: str
    repo: str

    def belongs_to(self, repo_url: str) -> bool:
        return repo_url.lower().partition("://")[2] == f"{self.host}/{self.repo}"


@dataclass(frozen=True)
class CommitLink(_Address):
    sha: str  # perhaps abbreviated


@dataclass(frozen=True)
class Link(_Address):
    kind: Kind
    id: int  # a pull request's number


def parse_commit(url: str) -> CommitLink | None:
    found = _COMMIT.match(url)
    return found and CommitLink(*(part.lower() for part in found.groups()))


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
