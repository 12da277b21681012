"""The settings of a repository, and of a workflow, that can keep Sheriff from working there."""

from contextlib import suppress
from urllib.parse import quote

from pydantic import AliasPath, Field

from bot.github.client import GitHub
from bot.github.model import Repo
from bot.github.refusals import NotFound


class RepoSettings(Repo):
    archived: bool
    has_issues: bool
    may_push: bool | None = Field(None, validation_alias=AliasPath("permissions", "push"))


def of(github: GitHub) -> RepoSettings:
    return RepoSettings.model_validate(github.get(""))


def workflow_state(github: GitHub, file: str) -> str | None:
    """`active`, or how it came to be disabled; None if Actions doesn't know it."""
    with suppress(NotFound):
        return str(github.get(f"/actions/workflows/{file}")["state"])
    return None


def has_ref(github: GitHub, name: str) -> bool:
    """A branch or a tag: a dispatch takes either."""
    for kind in ("heads", "tags"):
        with suppress(NotFound):
            return bool(github.get(f"/git/ref/{kind}/{quote(name)}"))
    return False
