"""What commits changed. A merge is always compared with its first parent."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bot.git.repository import Commit, Repository

_MOST_PATHSPECS = 200  # past this, matching each path costs more than comparing whole trees
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+\S+ @@", re.MULTILINE)
_TEXT_BLOBS = re.compile(rb"^index .*\n(?=--- )", re.MULTILINE)

Span = tuple[int, int]  # first and last line, from 1


@dataclass(frozen=True)
class Patch:
    """`id` is like git's patch-id, but heeds white space and the name of the enclosing function.

    Lines are stripped, and paired with their file's name less its folder, which may have moved.
    """

    id: str
    added: frozenset[tuple[bytes, bytes]]
    removed: frozenset[tuple[bytes, bytes]]

    @property
    def net(self) -> "Patch":
        """Less the lines that it only moves."""
        return Patch(self.id, self.added - self.removed, self.removed - self.added)


def read_patches(
    repository: Repository, commits: Collection[Commit], among: Collection[str] = ()
) -> dict[str, Patch]:
    """Naming the paths of interest may leave out the others."""
    pathspecs = among if len(among) <= _MOST_PATHSPECS else ()
    diffs = _diff_each(repository, commits, "--patch", "--full-index", "--", *pathspecs)
    pieces = re.split(rb"(?m)^([0-9a-f]{40,64})\n", diffs)[1:]
    return {sha.decode(): _patch(diff) for sha, diff in zip(pieces[::2], pieces[1::2], strict=True)}


def _patch(diff: bytes) -> Patch:
    lines: dict[bytes, set[tuple[bytes, bytes]]] = {b"+": set(), b"-": set()}
    for section in re.split(rb"(?m)^diff --git ", diff)[1:]:
        name = section.partition(b"\n")[0].rpartition(b"/")[2]
        for line in section.partition(b"\n@@")[2].split(b"\n"):
            if line[:1] in lines and (text := line[1:].strip()):
                lines[line[:1]].add((name, text))
    digest = hashlib.sha256(_HUNK.sub(b"@@", _TEXT_BLOBS.sub(b"", diff))).hexdigest()
    return Patch(digest, frozenset(lines[b"+"]), frozenset(lines[b"-"]))


def changed_paths(
    repository: Repository, commits: Collection[Commit], among: Collection[str] = ()
) -> dict[str, frozenset[str]]:
    """The paths that each commit changed. Naming the paths of interest may leave out the others.

    This reads no file, so it costs a blobless clone no fetch.
    """
    pathspecs = among if len(among) <= _MOST_PATHSPECS else ()
    fields = iter(_diff_each(repository, commits, "--raw", "-z", "--", *pathspecs).split(b"\0"))
    changed: dict[str, list[str]] = {commit.sha: [] for commit in commits}
    paths: list[str] = []
    for field in fields:
        if field.startswith(b":"):
            paths.append(os.fsdecode(next(fields)))
        elif field:
            paths = changed[field.decode()]
    return {sha: frozenset(paths) for sha, paths in changed.items()}


def _diff_each(repository: Repository, commits: Iterable[Commit], *options: str) -> bytes:
    pairs = "".join(" ".join([commit.sha, *commit.parents[:1]]) + "\n" for commit in commits)
    each = ("diff-tree", "--stdin", "-r", "--root", "--always", "--no-renames")
    return repository.run(*each, *options, stdin=pairs.encode()).data if pairs else b""


def written_files(repository: Repository, old: str, new: str) -> dict[str, str]:
    """Path to blob id, for each regular file that `new` adds or changes."""
    raw = repository.run("diff-tree", "-r", "-z", "--no-renames", old, new).text.split("\0")
    entries = zip(map(str.split, raw[::2]), raw[1::2], strict=False)
    return {path: blob for (_, mode, _, blob, _), path in entries if mode.startswith("100")}


def changed_spans(repository: Repository, old: str, new: str, path: str) -> list[Span]:
    """The lines of `old` that `new` replaces. An insertion's span ends just before it starts."""
    diff = repository.run("diff-tree", "-p", "-U0", "--no-renames", old, new, "--", path).data
    hunks = [(int(start), int(count or 1)) for start, count in _HUNK.findall(diff)]
    return [(start, start + count - 1) if count else (start + 1, start) for start, count in hunks]


def line_history(
    repository: Repository, spans: Mapping[str, Sequence[Span]], *selection: str
) -> list[str]:
    """The selected commits that changed those lines, newest first."""
    ranges = [f"-L{first},{last}:{path}" for path in spans for first, last in spans[path]]
    if not ranges:
        return []
    quiet = ("--format=%H", "--no-patch", "--no-show-signature")
    # git gives up where the file was once a submodule (128), and may abort on ranges that grow
    # to overlap (-6). What it has listed by then is right.
    return repository.run("log", *quiet, *ranges, *selection, allow=(0, 128, -6)).text.split()
