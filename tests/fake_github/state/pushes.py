"""All that follows from a ref moving."""

import re

from tests.fake_github.git import ZERO
from tests.fake_github.payloads import commits


def announce(repo, ref, before, after, by):
    repo.emit("push", by, lambda: commits.push(repo, ref, before, after, by))
    if not ref.startswith("refs/heads/"):
        return
    branch = ref.removeprefix("refs/heads/")
    for pull in repo.pulls + (repo.parent.pulls if repo.parent else []):
        if pull.state == "open":
            _follow(pull, repo, branch, after, by)
    if branch == repo.default_branch and ZERO not in (before, after) and repo.numbered:
        for commit in repo.store.log("--reverse", f"{before}..{after}"):
            close_mentioned(repo, commit.message, by, commit.sha)


def close_mentioned(repo, text, by, commit=None):
    """Obey "Fixes #1", and so a merge bot's "Pull Request resolved: URL" too."""
    prefix = rf"(?:{re.escape(repo.full_name)})?#|{re.escape(repo.html_url)}/(?:issues|pull)/"
    pattern = rf"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +(?:{prefix})(\d+)"
    numbers = {int(number) for number in re.findall(pattern, text)}
    for issue in repo.numbered:
        if issue.number in numbers:
            issue.close(by, commit)


def _follow(pull, repo, branch, tip, by):
    is_head = (pull.head_repo, pull.head_ref) == (repo, branch)
    is_base = (pull.repo, pull.base_ref) == (repo, branch)
    if (is_head or is_base) and tip == ZERO:
        pull.close(by)
    elif is_head:
        pull.synchronize(tip, by)
    elif is_base and repo.store.contains(tip, pull.head_sha):
        pull.mark_merged(tip, by)
