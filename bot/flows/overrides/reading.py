"""Finds a repository's settings file on GitHub, and judges it."""

from dataclasses import dataclass

from bot.config import override
from bot.config.policy import Policy
from bot.errors import BadInput
from bot.github import contents
from bot.github.client import GitHub
from bot.github.contents import TreeEntry


@dataclass(frozen=True)
class OverrideFile:
    path: str
    content: bytes = b""
    mistake: str | None = None  # one line: the file, the key and the remedy
    asks_for_dry_run: bool = False  # in spite of that mistake


def read_override(github: GitHub, policy: Policy, ref: str | None = None) -> OverrideFile | None:
    """The file, judged as laid over config.yaml's `policy`. It stores nothing."""
    found = find_override(github, ref)
    if found is None or found.mistake:
        return found
    try:
        override.judge(policy, found.content, found.path)
    except BadInput as error:
        is_dry = override.is_dry(found.content)
        return OverrideFile(found.path, mistake=str(error), asks_for_dry_run=is_dry)
    return found


def find_override(github: GitHub, ref: str | None = None) -> OverrideFile | None:
    """The file at `ref`, by default the default branch; None if there is none.

    GitHub's own failures are raised, and never taken for a mistake.
    """
    ref = ref or github.repo.default_branch
    listed = contents.listing(github, override.FOLDER, ref)
    found = [entry for entry in listed if is_override(entry.path)]
    if not found:
        return None
    path = found[0].path
    if mistake := _why_unreadable(found):
        return OverrideFile(path, mistake=mistake)
    content = contents.read(github, path, ref)
    if content is None:
        return OverrideFile(path, mistake=_not_a_file(path, "submodule"))
    return OverrideFile(path, content)


def is_override(path: str) -> bool:
    """Also true of what lies in a folder of that name."""
    return "/".join(path.lower().split("/")[:2]) in override.PATHS


def _why_unreadable(found: list[TreeEntry]) -> str | None:
    entry, *others = found
    if others:
        return f"There are both {entry.path} and {others[0].path}. Keep one."
    if entry.type != "file":
        return _not_a_file(entry.path, "folder" if entry.type == "dir" else entry.type)
    return override.why_too_big(entry.size, entry.path)


def _not_a_file(path: str, kind: str) -> str:
    return f"{path} is a {kind}. Make it an ordinary file."
