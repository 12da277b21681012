"""What the search box finds: pull requests, commits, tests and errors."""

import re
from dataclasses import dataclass, replace

from bot.github import links
from bot.history.summary import LARGEST_NUMBER
from bot.store import pull_summaries
from bot.store.pull_summaries import PullSummary
from bot.store.reports import failures, search
from bot.store.reports.failures import Stored
from handlers.web.dashboard.visit import PAGE, Visit

_MOST = 8  # of each kind, but failures
_COMMIT = re.compile("[0-9a-f]{6,40}")
_PULL = re.compile(r"(?i)(?:PR ?#?|(?P<repo>[\w.-]+/[\w.-]+)?# ?)(?P<number>[0-9]{1,9})")
# As unittest names a test: `test_x.Case.test_y`, or `test_y (test_x.Case)`.
_DOTTED = re.compile(r"(?:\w+\.)*(\w+)\.(test\w*)|(test\w*) \((?:\w+\.)*?([A-Z]\w*)(?:\.\3)?\)")


@dataclass(frozen=True)
class Found:
    number: int | None  # that was typed, which may be a pull request's that Sheriff never saw
    pulls: list[PullSummary]
    commits: list[str]
    failures: list[Stored]  # a page, and one more
    is_too_short: bool  # to look for in tests and errors

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (each.record.test for each in self.failures))))


def page_meant_by(visit: Visit, text: str) -> str | None:
    """Its address, if the text can mean only one pull request or one commit."""
    for repo in sorted(visit.repos, key=lambda each: each != visit.repo):
        if page := _page_at(replace(visit, repo=repo), text):
            return page
    if (typed := _PULL.fullmatch(text)) and (number := int(typed["number"])):
        meant = Visit.to(visit.service, typed["repo"] or visit.repo)
        return meant.link("pull", id=number) if meant else None
    is_id = (
        len(text) > 6 and not text.isdigit() and len(known := commits_starting(visit, text)) == 1
    )
    return visit.link("commit", sha=known[0]) if is_id else None


def _page_at(visit: Visit, text: str) -> str | None:
    """The page for an address on GitHub, which a browser may show without its scheme."""
    address, home = text if "://" in text else f"https://{text}", visit.on_github()
    link, commit = links.parse(address.partition("?")[0]), links.parse_commit(address)
    if link and link.kind == "pull" and link.belongs_to(home) and link.id <= LARGEST_NUMBER:
        return visit.link("pull", id=link.id)
    return visit.link("commit", sha=commit.sha) if commit and commit.belongs_to(home) else None


def find(visit: Visit, text: str, branch: str | None, before: int | None) -> Found:
    database, repo, is_short = visit.database, visit.repo, len(text) < search.SHORTEST
    rows = [] if is_short else search.failures_with(database, repo, text, branch, PAGE + 1, before)
    if not rows and (name := _in_pytests_form(text)):
        rows = search.failures_with(database, repo, name, branch, PAGE + 1, before)
    if before:
        return Found(None, [], [], rows, is_short)
    number = _number(text)
    pulls = pull_summaries.by_number(database, repo, [number] if number else [])
    titled = [] if is_short else pull_summaries.titled(database, repo, text, _MOST)
    pulls |= {each.number: each for each in titled if branch in (None, each.base)}
    return Found(number, list(pulls.values()), commits_starting(visit, text), rows, is_short)


def commits_starting(visit: Visit, text: str) -> list[str]:
    if not _COMMIT.fullmatch(prefix := text.lower()):
        return []
    landed = (sha for sha in visit.commits if sha.startswith(prefix))
    failed = failures.commits_starting(visit.database, visit.repo, prefix, _MOST)
    heads = (e.head for e in pull_summaries.at_head(visit.database, visit.repo, prefix, _MOST))
    return list(dict.fromkeys([*landed, *failed, *heads]))[:_MOST]


def _in_pytests_form(text: str) -> str | None:
    found = _DOTTED.fullmatch(text)
    return found and f"{found[1] or found[4]}::{found[2] or found[3]}"


def _number(text: str) -> int | None:
    return int(text) or None if re.fullmatch("[0-9]{1,9}", text) else None
