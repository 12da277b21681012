"""Which commits a change lies between, and what it changes."""

import re
from collections import defaultdict
from dataclasses import dataclass

from bot.errors import BadInput
from bot.git.repository import Repository

_MOST_FILES = 500
_PROSE = re.compile(
    r"(?i)\.(?:md|rst|adoc)$|(?:^|/)(?:readme|changelog|license|authors)(?:\.txt)?$"
)


@dataclass(frozen=True)
class Revisions:
    """A change's own commits follow `merge_base`. CI tests their merge with `tested_base`."""

    head: str
    merge_base: str
    tested_base: str


def merge_base_of(repository: Repository, base: str, head: str) -> str:
    """Where `head` left `base`, so that what has landed there since is no part of the change."""
    if fork := repository.merge_base(repository.resolve(base), repository.resolve(head)):
        return fork
    raise BadInput(
        f"`{base}` and `{head}` share no history here. In a shallow clone, fetch more of it "
        "with `git fetch --unshallow`."
    )


def changed_files(repository: Repository, one: str, other: str) -> frozenset[str]:
    listed = repository.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", one, other)
    return frozenset(filter(None, listed.text.split("\0")))


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def holds_change(repository: Repository, commit: str, base: str, head: str) -> bool:
    """Whether a commit has `base..head`, or an earlier version of it, under whatever id or title.

    It does if, in any file, half of what one of the two changes is what the other changes too.
    """
    paths = sorted(path for path in changed_files(repository, base, head) if not is_prose(path))
    if not paths:
        return False
    ours, theirs = (_lines(repository, base, each, paths[:_MOST_FILES]) for each in (head, commit))
    return any(
        2 * len(lines & theirs[file]) >= min(len(lines), len(theirs[file])) > 0
        for file, lines in ours.items()
    )


def _lines(repository: Repository, base: str, head: str, paths: list[str]) -> dict[str, set[str]]:
    """Each file's added and removed lines that hold a word."""
    patch = repository.run("diff-tree", "-r", "-p", "-U0", "--no-renames", base, head, "--", *paths)
    lines, file = defaultdict(set), ""
    for line in patch.text.split("\n"):
        if line.startswith("diff --git "):
            file = line
        elif re.match(r"(?!\+\+\+ |--- )[-+].*\w", line):
            lines[file].add(line[0] + line[1:].strip())
    return lines
