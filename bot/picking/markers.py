"""Finds the conflicts that a branch would bring into its base unresolved."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bot.git.merge import MOVED_ASIDE
from bot.git.objects import read_objects
from bot.git.patches import written_files
from bot.git.repository import Commit, Repository
from bot.history.revisions import is_prose

# Not `=======`, which underlines headings. Ours are known by their label, at any marker size.
_MARKER = re.compile(rb"([<>|])\1{6}(?: |\r?$)|[<>]+ (?:target|incoming)-0-g")
_OUR_MARKER = re.compile(rb"(?m)^(<+) target-0-g")


@dataclass(frozen=True)
class Marker:
    path: str
    line: int


def leftover_markers(
    repository: Repository, base: str, head: str, *, drafts: Sequence[str] = (), trunk: str = ""
) -> tuple[Marker, ...]:
    """The first marker in each file that `head` changed since it left `base`.

    A marker that the file had before or has on `trunk`, as a test of a merge tool may, doesn't
    count. A lone `=======` counts in a file that conflicts in one of Sheriff's `drafts`.
    """
    old, new = repository.resolve(base), repository.resolve(head)
    old = repository.merge_base(old, new) or old
    found = []
    paths = list(written_files(repository, old, new))
    for path, (after, before, elsewhere, *conflicted) in _versions(
        repository, paths, [new, old, trunk or old, *drafts]
    ):
        if after and b"\0" not in after:
            known = b"%b\n%b" % (before or b"", elsewhere or b"")
            dividers = (_stray_divider(path, after, before or b"", e or b"") for e in conflicted)
            if line := _first_new(known, after) or next(filter(None, dividers), None):
                found.append(Marker(path, line))
    return tuple(found)


def untouched_conflicts(
    repository: Repository, base: str, head: str, drafts: Sequence[str], conflicts: Collection[str]
) -> list[str]:
    """The conflicts that left no marker, and that nobody has changed or said to keep.

    Merging the base in changes nothing, even if that brings a new version of the file. A file
    that git moved aside, under a name with its side's label, can't be kept so.
    """
    old = repository.merge_base(base, head) or base
    forks = [repository.merge_base(base, each) or base for each in drafts]
    left, removed = {}, set()
    for path, (after, inherited, *rest) in _versions(
        repository, sorted(conflicts), [head, old, *drafts, *forks]
    ):
        ours, targets = rest[: len(drafts)], rest[len(drafts) :]
        is_as_drafted = after in ours or (after == inherited and ours == targets)
        if is_as_drafted and not any(_OUR_MARKER.search(each or b"") for each in ours):
            left[path] = after
        elif after is None:
            removed |= {each for each in ours if each}
    # A file that the sides renamed apart is drafted under both names, and one is to go.
    paths = [path for path, content in left.items() if content not in removed]
    own = repository.log("--no-merges", head, "--not", base, *drafts, "--") if paths else []
    untouched = [path for path in paths if not any(_keeps(repository, e, path) for e in own)]
    aside = list(filter(MOVED_ASIDE.search, written_files(repository, old, head)))
    return sorted({*untouched, *aside} - {MOVED_ASIDE.sub("", path) for path in aside})


def _keeps(repository: Repository, commit: Commit, path: str) -> bool:
    """By naming it, or by calling the conflicts resolved and changing nothing."""
    if re.search(rf"(?im)^keep\b.*(?<![\w./-]){re.escape(path)}(?!\.?[\w/-])", commit.message):
        return True
    says_so = re.match(r"(?i)resolve", commit.subject) and commit.parents
    return bool(says_so) and not repository.diff(commit.parents[0], commit.sha)


def _versions(
    repository: Repository, paths: Sequence[str], commits: Sequence[str]
) -> Iterator[tuple[str, list[bytes | None]]]:
    contents = read_objects(repository, [f"{each}:{path}" for path in paths for each in commits])
    for place, path in enumerate(paths):
        yield path, contents[place * len(commits) : (place + 1) * len(commits)]


def _first_new(before: bytes, after: bytes) -> int | None:
    known = set(filter(_MARKER.match, before.split(b"\n")))
    numbered = enumerate(after.split(b"\n"), start=1)
    return next((n for n, line in numbered if _MARKER.match(line) and line not in known), None)


def _stray_divider(path: str, after: bytes, before: bytes, conflicted: bytes) -> int | None:
    """A file may have as many such lines as its two sides had, to underline headings."""
    if not (hunks := _OUR_MARKER.findall(conflicted)):
        return None
    divider = b"=" * len(hunks[0])
    lines, old, drafted = (each.splitlines() for each in (after, before, conflicted))
    found = [n for n, line in enumerate(lines) if line == divider]
    if len(found) <= max(drafted.count(divider) - len(hunks), old.count(divider)):
        return None
    headings = {old[n - 1] for n, line in enumerate(old) if line == divider}
    new = (n for n in found if lines[n - 1] not in headings)
    return next((n + 1 for n in new if not (is_prose(path) and len(lines[n - 1]) == 7)), None)
