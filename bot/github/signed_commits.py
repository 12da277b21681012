"""Commits that GitHub signs, and the rules that ask for them."""

from collections.abc import Sequence
from urllib.parse import quote

from bot.github.client import GitHub
from bot.github.refusals import Refused


def are_required(github: GitHub, branch: str) -> bool:
    """By a ruleset. Only an administrator may read the older kind of branch protection."""
    try:
        rules = github.pages(f"/rules/branches/{quote(branch, safe='')}")
        return any(rule["type"] == "required_signatures" for rule in rules)
    except Refused:  # this plan has no rulesets
        return False


def create(github: GitHub, tree: str, parents: Sequence[str], message: str) -> str:
    return str(github.post("/git/commits", tree=tree, parents=parents, message=message)["sha"])


def point(github: GitHub, ref: str, sha: str) -> None:
    github.patch(f"/git/{ref}", sha=sha, force=True)
