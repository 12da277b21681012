"""What is left of a change in a later tree. A message is a claim, and this is the proof."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from posixpath import basename

from bot.git.merge import Unmergeable, merge_trees
from bot.git.objects import read_objects
from bot.git.patches import changed_paths
from bot.git.repository import Commit, Repository
from bot.history.renames import moved_files
from bot.history.revisions import is_prose

TELLING_LINES = 3  # fewer may well turn up by chance
_MOST_FILES = 500
_LAYOUT = b" \t\r'\",;"  # which a formatter may change
_WORD = re.compile(rb"\w")
# Comments and imports, which a revert may well leave behind for other code.
_NO_BEHAVIOUR = re.compile(rb"(?m)^[ \t]*(?:#|//|/?\*|(?:import|from|use|using) |\w+,?\r?$).*")
_TEST = re.compile(r"(?i)(?:^|/)(?:tests?|testing|specs?)/|(?:^|[/_.-])tests?[_.-][^/]*$")
_RELEASE_NOTE = re.compile(r"(?i)(?:^|/)(?:change(?:s|logs?)|news(?:fragments)?)(?:\.\w+)?(?:/|$)")


class Effect(Enum):
    PRESENT = auto()
    PARTIAL = auto()
    UNDONE = auto()  # the files are as they were without it
    OVERWRITTEN = auto()  # its lines have given way to others
    GONE = auto()  # and so has the code around them


@dataclass(frozen=True)
class _Tally:
    """A change's lines, and how many of them a tree has."""

    added: int
    kept: int
    removed: int
    back: int
    has_place: bool  # whether the code that it changed is there at all

    @property
    def effect(self) -> Effect | None:
        if not (self.added or self.removed):
            return None
        is_back = 2 * self.back > self.removed
        # What a change adds says more: rival edits remove the same lines.
        share = self.kept / self.added if self.added else 1 - self.back / self.removed
        if share >= 0.75 and not is_back:
            return Effect.PRESENT if self.added or self.has_place else Effect.GONE
        if share > 0.25:
            return Effect.PARTIAL
        if self.removed and self.back >= 0.75 * self.removed:
            return Effect.UNDONE
        return Effect.OVERWRITTEN if self.has_place else Effect.GONE


def effect_at(repository: Repository, commits: Sequence[Commit], tip: str) -> Effect:
    """Of those commits taken together, oldest first."""
    paths = deciding_paths(frozenset[str]().union(*changed_paths(repository, commits).values()))
    if not paths or not commits[0].parents:
        return Effect.PRESENT
    before, after = commits[0].parents[0], commits[-1].sha
    tally = _tally(repository, before, after, tip, {path: path for path in paths})
    if tally.effect is Effect.PRESENT and tally.added + tally.removed >= TELLING_LINES:
        return Effect.PRESENT
    if _changes_nothing(repository, [(e.sha, e.parents[0]) for e in commits[::-1]], tip):
        return Effect.UNDONE
    if tally.effect is None:  # it changed a binary file or a mode, or only moved lines
        return Effect.PRESENT if adds_nothing(repository, commits, tip) else Effect.OVERWRITTEN
    may_have_moved = tally.effect is not Effect.PRESENT or not tally.added
    if may_have_moved and (moved := _moved(repository, after, tip, paths)):
        tally = _tally(repository, before, after, tip, {p: moved.get(p, p) for p in paths})
    return tally.effect or Effect.OVERWRITTEN


def effect_in(
    repository: Repository, commits: Sequence[Commit], tip: str, paths: Iterable[str]
) -> Effect | None:
    """Of what they did to these files alone. None if no line tells."""
    if not commits[0].parents:
        return None
    tally = _tally(repository, commits[0].parents[0], commits[-1].sha, tip, {p: p for p in paths})
    is_as_before = tally.effect is Effect.OVERWRITTEN and not (tally.kept or tally.removed)
    return Effect.UNDONE if is_as_before else tally.effect


def adds_nothing(repository: Repository, commits: Sequence[Commit], tip: str) -> bool:
    """Whether picking the commits would change nothing, one by one or squashed."""
    if not all(commit.parents for commit in commits):
        return False
    steps = [(commit.parents[0], commit.sha) for commit in commits]
    if len(steps) > 1 and all(old[1] == new[0] for old, new in pairwise(steps)):
        steps = [(steps[0][0], steps[-1][1])]
    return _changes_nothing(repository, steps, tip)


def is_place_unchanged(repository: Repository, commit: Commit, tip: str) -> bool:
    """Whether the code that it changed is as it found it, wherever else its lines may be."""
    paths = deciding_paths(changed_paths(repository, [commit])[commit.sha])
    has_files = None not in read_objects(repository, [f"{tip}:{path}" for path in paths])
    steps = [(commit.sha, parent) for parent in commit.parents[:1]]
    return bool(steps) and has_files and _changes_nothing(repository, steps, tip)


def spares_code(repository: Repository, commits: Sequence[Commit], revert: Commit) -> bool:
    """Whether the revert leaves a line of code that the commits brought, and takes out no copy."""
    paths = frozenset[str]().union(*changed_paths(repository, commits).values())
    versions = (*commits[0].parents[:1], commits[-1].sha, *revert.parents[:1], revert.sha)
    names = [
        f"{each}:{path}" for path in filter(is_code, deciding_paths(paths)) for each in versions
    ]
    contents = read_objects(repository, names) if len(versions) == 4 else []
    files = (Counter(_lines(each and _NO_BEHAVIOUR.sub(b"", each))) for each in contents)
    return any(
        left[line] >= found[line] > 0
        for old, new, found, left in zip(files, files, files, files, strict=True)
        for line in new.keys() - old.keys()
    )


def deciding_paths(paths: Iterable[str]) -> list[str]:
    """Its code, if it has any. Tests and release notes come and go for reasons of their own."""

    ranks = {path: _rank(path) for path in paths}
    best = min(ranks.values(), default=0)
    return sorted(path for path in ranks if ranks[path] == best)[:_MOST_FILES]


def is_code(path: str) -> bool:
    return _rank(path) == 0


def is_release_note(path: str) -> bool:
    return bool(_RELEASE_NOTE.search(path))


def _rank(path: str) -> int:
    return 2 if is_prose(path) or is_release_note(path) else bool(_TEST.search(path))


def _moved(repository: Repository, after: str, tip: str, paths: Sequence[str]) -> dict[str, str]:
    """Where those files are at the tip. git takes any two small files that are alike for one."""
    found = moved_files(repository, after, tip)
    moved = {path: found[path] for path in paths if found.get(path, path) not in paths}
    contents = read_objects(repository, [f"{after}:{path}" for path in moved])
    return {
        old: new
        for (old, new), content in zip(moved.items(), contents, strict=True)
        if len(_lines(content)) >= TELLING_LINES or basename(old) == basename(new)
    }


def _changes_nothing(repository: Repository, steps: Sequence[tuple[str, str]], tip: str) -> bool:
    """Each step is a pair of commits, whose difference is merged into the tip."""
    names = [f"{sha}^{{tree}}" for sha in (tip, *(end for _, end in steps))]
    found = repository.run("rev-parse", *names, allow=(0, 128))
    if found.status:  # a shallow clone ends here
        return False
    start, *ends = found.text.split()
    tree = start
    for (base, _), end in zip(steps, ends, strict=True):
        try:
            merge = merge_trees(repository, base, tree, end)
        except Unmergeable:
            return False
        if merge.conflicts:
            return False
        tree = merge.tree
    return tree == start


def _tally(
    repository: Repository, before: str, after: str, tip: str, paths: dict[str, str]
) -> _Tally:
    """`paths` leads from the change's names for its files to the tip's."""
    versions = (
        name for a, b in paths.items() for name in (f"{before}:{a}", f"{after}:{a}", f"{tip}:{b}")
    )
    contents = iter(read_objects(repository, list(versions)))
    added = kept = removed = back = 0
    has_place = False
    for files in zip(contents, contents, contents, strict=True):
        old, new, now = map(_lines, files)
        plus, minus, there = set(new) - set(old), set(old) - set(new), set(now)
        added, kept = added + len(plus), kept + len(plus & there)
        removed, back = removed + len(minus), back + len(minus & there)
        around = _neighbours(new, plus) | _neighbours(old, minus)
        is_whole_file = None in files[:2]
        has_place |= is_whole_file or (files[2] is not None and bool(around & there or not around))
    return _Tally(added, kept, removed, back, has_place)


def _lines(content: bytes | None) -> list[bytes]:
    if content is None or b"\0" in content:
        return []
    return list(filter(_WORD.search, content.translate(None, _LAYOUT).split(b"\n")))


def _neighbours(lines: Sequence[bytes], changed: set[bytes]) -> set[bytes]:
    pairs = (pair for pair in pairwise(lines) if changed.intersection(pair))
    return {line for pair in pairs for line in pair} - changed
