"""Trees that no commit has: with only some hunks of a change, head's tests, or a patch."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from .model import MAX_HUNKS, Lines, Unusable, Variant

Git = Callable[[Sequence[str], bytes, Mapping[str, str]], bytes]  # arguments, input, variables

_TEST_FILE = re.compile(r"(?:^|/)(?:tests?/|(?:test_[^/]*|[^/]*_test|tests?|conftest)\.\w+$)")
_RECORD = re.compile(rb":(\d+) (\d+) (\w+) (\w+) (?:R\d*\0([^\0]*)|[^\0]*)\0([^\0]*)\0")
_HEADER = re.compile(rb"^index (\w+\.\.\w+)|^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.M)
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_NAME = re.compile(rb"[A-Za-z_]\w{2,}")
_ABSENT = "000000"


class _Entry(NamedTuple):
    mode: str
    blob: str
    path: str


class _Edit(NamedTuple):
    """Lines that take the place of others, counted from 0."""

    old: range
    new: range


@dataclass(frozen=True)
class _File:
    old: _Entry
    new: _Entry
    edits: tuple[_Edit, ...]

    @property
    def has_edits(self) -> bool:
        """Whether it is text at both commits, of which some lines can be taken without others."""
        return bool(self.edits) and self.old.mode.startswith("100") and self.new.mode[:3] == "100"

    @property
    def hunks(self) -> list[_Edit | None]:
        """None stands for all that is no edit: adding, removing or moving it, or its mode."""
        if not self.has_edits:
            return [None]
        is_moved = (self.old.mode, self.old.path) != (self.new.mode, self.new.path)
        return [*([None] if is_moved else []), *self.edits]


class Choice(NamedTuple):
    """The hunks that a narrowing can choose from."""

    places: tuple[Lines, ...] = ()
    groups: tuple[int, ...] = ()


def tree_for(
    git: Git, tree_of: Callable[[str], str], commit: str, variant: Variant
) -> tuple[str, Choice]:
    """The variant's tree; and for a narrowing that applies no hunk, all that it could."""
    tree, choice = tree_of(commit), Choice()
    if variant.parent:
        tree, choice = _with_hunks(git, tree_of, tree, variant)
    if variant.keep_tests:
        changed = _changes(git, tree, tree_of(variant.head), "--no-renames")
        tree = _with(git, tree, [each.new for each in changed if _TEST_FILE.search(each.new.path)])
    if variant.patch:
        tree = with_patch(git, tree, variant.patch)
    return tree, choice


def with_patch(git: Git, tree: str, patch: str) -> str:
    exact = ["-c", "apply.ignoreWhitespace=no", "apply", "--cached", "--whitespace=nowarn"]
    return _edited(git, tree, exact, patch.encode())


def _with_hunks(
    git: Git, tree_of: Callable[[str], str], tree: str, variant: Variant
) -> tuple[str, Choice]:
    parent = tree_of(variant.parent)
    files = _changes(git, parent, tree, "-M")
    files = [e for e in files if not (variant.keep_tests and _TEST_FILE.search(e.new.path))]
    hunks = [(file, hunk) for file in files for hunk in file.hunks]
    if len(hunks) > MAX_HUNKS:
        raise Unusable(f"The change has more than {MAX_HUNKS} hunks.")
    chosen: dict[_File, list[_Edit | None]] = {}
    for start, stop in variant.hunks:
        for file, hunk in hunks[start:stop]:
            chosen.setdefault(file, []).append(hunk)
    if chosen:
        removals = [file.old._replace(mode=_ABSENT) for file in chosen if file.old.mode != _ABSENT]
        entries = [_applied(git, file, its_hunks) for file, its_hunks in chosen.items()]
        return _with(git, parent, removals + entries), Choice()
    later = {each.old.path: each for each in _changes(git, tree, variant.head, "-M")}
    places = tuple(_place(git, file, hunk, later.get(file.new.path)) for file, hunk in hunks)
    return parent, Choice(places, _groups(git, files))


def _groups(git: Git, files: list[_File]) -> tuple[int, ...]:
    """Hunks that share a name which the change brings in, or does away with, need each other."""
    before: set[bytes] = set()
    after: set[bytes] = set()
    names = []
    for file in files:
        old, new = (_text(git, each) if file.edits else [] for each in (file.old, file.new))
        before.update(_names(old, file.old))
        after.update(_names(new, file.new))
        for hunk in file.hunks:
            if hunk:
                lines = old[hunk.old.start : hunk.old.stop] + new[hunk.new.start : hunk.new.stop]
                names.append(_names(lines))
            else:
                names.append(_names([] if file.has_edits else old + new, file.old, file.new))
    return _linked(names, before ^ after)


def _linked(names: list[set[bytes]], links: set[bytes]) -> tuple[int, ...]:
    """For each set of names, a number that it shares with all that any chain of links leads to."""
    leaders = list(range(len(names)))
    first_with: dict[bytes, int] = {}

    def leader(hunk: int) -> int:
        while leaders[hunk] != hunk:
            leaders[hunk] = leaders[leaders[hunk]]
            hunk = leaders[hunk]
        return hunk

    for hunk, own in enumerate(names):
        for name in own & links:
            leaders[leader(hunk)] = leader(first_with.setdefault(name, hunk))
    return tuple(map(leader, range(len(names))))


def _names(lines: list[bytes], *modules: _Entry) -> set[bytes]:
    code = b"".join(line.partition(b"#")[0] + b" " for line in lines)
    stems = (PurePosixPath(each.path).stem for each in modules if each.mode != _ABSENT)
    return {*_NAME.findall(code), *map(os.fsencode, stems)}


def _text(git: Git, entry: _Entry) -> list[bytes]:
    is_file = entry.mode.startswith("100")
    return _LINE.findall(git(["cat-file", "blob", entry.blob], b"", {})) if is_file else []


def _changes(git: Git, old: str, new: str, renames: str) -> list[_File]:
    edits: dict[bytes, list[_Edit]] = {}
    patch = git(["diff-tree", "-r", renames, "-U0", "--full-index", old, new], b"", {})
    for blobs, *numbers in _HEADER.findall(patch):
        if blobs:
            of_file = edits[blobs] = []
        else:
            of_file.append(_Edit(_lines(*numbers[:2]), _lines(*numbers[2:])))
    listing = git(["diff-tree", "-r", renames, "-z", "--no-abbrev", old, new], b"", {})
    files = []
    for record in _RECORD.findall(listing):
        old_mode, mode, old_blob, blob, old_path, path = map(os.fsdecode, record)
        own = tuple(edits.get(f"{old_blob}..{blob}".encode(), ()))
        files.append(
            _File(_Entry(old_mode, old_blob, old_path or path), _Entry(mode, blob, path), own)
        )
    return files


def _lines(first: bytes, count: bytes) -> range:
    """Of a hunk's header, which names the line before a side that has none."""
    length = int(count or 1)
    start = int(first) - bool(length)
    return range(start, start + length)


def _applied(git: Git, file: _File, hunks: list[_Edit | None]) -> _Entry:
    if hunks == file.hunks:
        return file.new
    old, new = _text(git, file.old), _text(git, file.new)
    for edit in reversed([each for each in hunks if each]):
        old[edit.old.start : edit.old.stop] = new[edit.new.start : edit.new.stop]
    blob = git(["hash-object", "-w", "--no-filters", "--stdin"], b"".join(old), {})
    return (file.new if None in hunks else file.old)._replace(blob=blob.decode().strip())


def _with(git: Git, tree: str, entries: list[_Entry]) -> str:
    """An entry with no mode removes its path."""
    lines = "".join(f"{each.mode} {each.blob}\t{each.path}\0" for each in entries)
    return _edited(git, tree, ["update-index", "-z", "--index-info"], os.fsencode(lines))


def _edited(git: Git, tree: str, command: list[str], stdin: bytes) -> str:
    """The tree after a command that changes an index."""
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        plain = ["-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"]
        git([*plain, "read-tree", tree], b"", index)
        git([*plain, *command], stdin, index)
        return git([*plain, "write-tree"], b"", index).decode().strip()


def _place(git: Git, file: _File, hunk: _Edit | None, later: _File | None) -> Lines:
    """`later` is what has become of the file by head."""
    path = os.fsencode((later or file).new.path).decode(errors="replace")
    if _ABSENT in (file.new.mode, later and later.new.mode):
        return Lines(path, 0, 0)
    whole = file.edits[0].new if file.edits and not file.has_edits else range(1)
    lines = hunk.new if hunk else whole
    place = Lines(path, lines.start + 1, lines.stop)
    if not lines:  # what was only removed lies between two lines
        last = max(1, min(lines.start + 1, len(_text(git, file.new))))
        place = Lines(path, max(lines.start, 1), last)
    if not later:
        return place
    start, end = (_followed(line - 1, later.edits) for line in (place.start, place.end))
    if not (start or end):
        return Lines(path, 0, 0)
    return replace(place, start=start.start + 1, end=max(start.start + 1, end.stop))


def _followed(line: int, edits: Sequence[_Edit]) -> range:
    """The lines that one has become."""
    shift = 0
    for edit in edits:
        if line in edit.old:
            return edit.new
        if edit.old.stop <= line:
            shift = edit.new.stop - edit.old.stop
    return range(line + shift, line + shift + 1)
