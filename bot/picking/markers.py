"""Finds conflict markers that a branch would bring into its base."""

import re
from dataclasses import dataclass

from bot.git.objects import read_objects
from bot.git.patches import written_files
from bot.git.repository import Repository

# Not `=======`, which underlines headings. Ours are known by their label, at any marker size.
_MARKER = re.compile(rb"([<>|])\1{6}(?: |\r?$)|[<>]+ (?:target|incoming)-0-g")


@dataclass(frozen=True)
class Marker:
    path: str
    line: int


def leftover_markers(repository: Repository, base: str, head: str) -> tuple[Marker, ...]:
    """The first marker in each file that `head` changed since it left `base`.

    A marker that the file had before, as a test of a merge tool may, doesn't count.
    """
    old, new = repository.resolve(base), repository.resolve(head)
    old = repository.merge_base(old, new) or old
    paths = list(written_files(repository, old, new))
    names = [f"{commit}:{path}" for path in paths for commit in (old, new)]
    contents = (content or b"" for content in read_objects(repository, names))
    lines = {path: _first_new(*pair) for path, *pair in zip(paths, contents, contents, strict=True)}
    return tuple(Marker(path, line) for path, line in lines.items() if line)


def _first_new(before: bytes, after: bytes) -> int | None:
    if b"\0" in after:
        return None
    known = set(filter(_MARKER.match, before.split(b"\n")))
    numbered = enumerate(after.split(b"\n"), start=1)
    return next((n for n, line in numbered if _MARKER.match(line) and line not in known), None)
