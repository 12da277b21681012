"""A patch as GitHub's suggested changes, which can stand only on lines that the diff shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from bot.git.patches import changed_spans
from bot.git.repository import Repository
from bot.history.revisions import changed_files

_CONTEXT = 3  # lines that GitHub shows on each side of a change
_MOST = 20


@dataclass(frozen=True)
class Suggestion:
    path: str
    start: int
    end: int  # included
    lines: tuple[str, ...]  # that take their place


def suggestions_for(
    repository: Repository, merge_base: str, head: str, patched: str
) -> list[Suggestion]:
    """For the whole patch or none of it, since a part is not what was proved."""
    found = []
    for path in sorted(changed_files(repository, head, patched)):
        old, new = (_lines(repository, each, path) for each in (head, patched))
        if not (old and new) or old == new:
            return []
        shown = {
            line
            for first, last in changed_spans(repository, head, merge_base, path)
            for line in range(first - _CONTEXT, last + _CONTEXT + 1)
        }
        for each in _edits(path, old, new):
            if not shown.issuperset(range(each.start, each.end + 1)):
                return []
            found.append(each)
    return found if len(found) <= _MOST else []


def _lines(repository: Repository, commit: str, path: str) -> list[str] | None:
    """None unless a suggestion would leave the file's line endings as they are."""
    text = repository.read_text(commit, path)
    return text.split("\n")[:-1] if text and text.endswith("\n") and "\r" not in text else None


def _edits(path: str, old: list[str], new: list[str]) -> Iterator[Suggestion]:
    """A suggestion replaces at least a line, and one that holds a lone empty line would delete."""
    spans: list[tuple[int, int, int, int]] = []
    for kind, start, stop, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
        if kind == "equal":
            continue
        while (start == stop or new[first:last] == [""]) and (stop < len(old) or start):
            before, after = (0, 1) if stop < len(old) else (1, 0)
            start, stop, first, last = start - before, stop + after, first - before, last + after
        if spans and start < spans[-1][1]:
            start, _, first, _ = spans.pop()
        spans.append((start, stop, first, last))
    return (Suggestion(path, start + 1, stop, tuple(new[a:b])) for start, stop, a, b in spans)
