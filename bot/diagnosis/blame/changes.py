"""A diff as a list of edits, each placed in its file at head."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from io import StringIO
from itertools import groupby

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from bot.diagnosis.blame.source import (
    Definition,
    SourceFile,
    defined_by,
    indent_of,
    is_code,
    is_source,
)

Read = Callable[[str], str | None]

WORD = re.compile(r"\w+")

_MAX_PATH = 500
_MAX_FOLDERS = 12
_TOKEN = re.compile(r"\w+|\S")
_REMARK = re.compile(r"""(?<=\s)(?:#|//) [^"'\n]*$""", re.MULTILINE)
_SIGNATURE = re.compile(r"^[ \t]*(?:async )?def \w+\([^()]*\)[^:\n]*:", re.MULTILINE)
_ANNOTATION = re.compile(r"(?::|->) ?(?:[\w.| ]|\[[^=:]{1,200}?\]+)++(?=[,)=:\n])")
_AS_FUNCTION = re.compile(r"\b(?:torch|np|numpy|jnp|cp|cupy)\.(\w+)\(\s*(\w+)\s*(?:,|(?=\)))")
_INSTALLED = re.compile(r".*/(?:site-packages|dist-packages|node_modules|lib/python[\d.]+)/")


@dataclass(frozen=True)
class Edit:
    """A run of changed lines."""

    path: str
    line: int  # the first new line; after a pure deletion, the nearest that remains
    added: tuple[str, ...]
    removed: tuple[str, ...]

    @property
    def lines(self) -> range:
        return range(self.line, self.line + max(len(self.added), 1))

    @cached_property
    def is_cosmetic(self) -> bool:
        """Whether it only respells: layout, comments, annotations, `x.f()` for `torch.f(x)`."""
        return _meaning(self.added) == _meaning(self.removed)

    def line_with(self, word: re.Pattern[str]) -> int | None:
        return next((self.line + n for n, text in enumerate(self.added) if word.search(text)), None)


class Changes:
    """What a diff changed, and as much of the files at head as can be known."""

    def __init__(self, diff_text: str, read: Read | None) -> None:
        self._files = _files_in(diff_text)
        self._read = read
        self.source = cache(self._source)
        self.edits_in = cache(self._edits_in)
        self.path_of = cache(self._path_of)
        self.edits_of = cache(self._edits_of)
        self.is_readable = read is not None

    @cached_property
    def paths(self) -> list[str]:
        return list(self._files)

    def removing(self, word: str) -> list[Edit]:
        """The edits of source files that remove a line with this word."""
        return self._by_removed_word.get(word, [])

    @cached_property
    def _by_removed_word(self) -> dict[str, list[Edit]]:
        index: dict[str, list[Edit]] = {}
        for path in filter(is_source, self._files):
            for edit in self.edits_in(path):
                for word in set(WORD.findall("\n".join(edit.removed))):
                    index.setdefault(word, []).append(edit)
        return index

    def matters(self, edit: Edit) -> bool:
        """Whether an edit may change what the code does."""
        source = self.source(edit.path)
        lines = edit.lines if edit.added else (edit.line, edit.line + 1)
        if edit.is_cosmetic or source.docstring_lines.issuperset(lines):
            return False
        for each in source.around(edit.line)[:1]:  # a long signature has a parameter to a line
            if each.heading < edit.line <= lines[-1] <= source.end_of_signature(each):
                return _unannotated(edit.added) != _unannotated(edit.removed)
        return True

    def _edits_of(self, definition: Definition) -> list[Edit]:
        """The edits that may change what a definition does, cut to the part that lies in it."""
        return [
            _cut(edit, definition.first, definition.last)
            for edit in self.edits_in(definition.path)
            if edit.line <= definition.last
            and edit.lines[-1] >= definition.first
            and self.matters(edit)
            and self._lies_in(edit, definition)
        ]

    def _lies_in(self, edit: Edit, definition: Definition) -> bool:
        """Deleting a whole function changes neither of its neighbours."""
        gone = [line for line in edit.removed if is_code(line)]
        if edit.added or not gone:
            return True
        is_decorator = gone[0].lstrip().startswith(("@", "#["))
        headings = [line.lstrip() for line in gone if indent_of(line) <= definition.indent]
        return not headings or (is_decorator and all(line[0] in "@#)]" for line in headings))

    def _path_of(self, logged: str) -> str | None:
        """The file in the repository that a log means, which may have run from anywhere."""
        logged = logged.replace("\\", "/")
        if len(logged) > _MAX_PATH or not logged.isprintable():
            return None
        if installed := _INSTALLED.match(logged):  # its path starts at the package
            inside = logged[installed.end() :]
            return self._changed_file_ending(inside) if "/" in inside else None
        parts = [part for part in logged.split("/") if part not in ("", ".", "..")][-_MAX_FOLDERS:]
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        whole = next((tail for tail in tails if self.source(tail).lines), None)
        return whole or self._changed_file_ending("/".join(parts))

    def _changed_file_ending(self, tail: str) -> str | None:
        namesakes = self._by_file_name.get(tail.rpartition("/")[2], [])
        paths = [path for path in namesakes if f"/{path}".endswith(f"/{tail}")]
        return paths[0] if len(paths) == 1 else None

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self._files:
            index.setdefault(path.rpartition("/")[2], []).append(path)
        return index

    def _source(self, path: str) -> SourceFile:
        text = self._read(path) if self._read else None
        if text is not None:
            return SourceFile(
                path, dict(enumerate(text.replace("\r\n", "\n").split("\n"), start=1))
            )
        lines: dict[int, str] = {}
        for hunk in self._files.get(path, ()):
            if hunk.target_start > 1:  # git heads a hunk with the last unindented line before it
                lines.setdefault(hunk.target_start - 1, hunk.section_header)
            shown = (line.value.rstrip() for line in hunk.target_lines())
            lines.update(enumerate(shown, start=hunk.target_start))
        return SourceFile(path, lines)

    def _edits_in(self, path: str) -> list[Edit]:
        return [edit for hunk in self._files.get(path, ()) for edit in _edits(path, hunk)]


def _files_in(diff_text: str) -> dict[str, PatchedFile]:
    """The files that exist at head. A diff that cannot be read implicates nothing."""
    try:
        patch = PatchSet(StringIO(diff_text, newline="\n"))
    except UnidiffParseError:
        return {}
    return {file.path: file for file in patch if not file.is_removed_file}


def _edits(path: str, hunk: Hunk) -> Iterator[Edit]:
    at = hunk.target_start
    last_written = max(at - 1, 1)  # a blank line lies in no definition
    for is_context, run in groupby(hunk, key=lambda line: line.is_context):
        lines = list(run)
        added = tuple(line.value.rstrip() for line in lines if line.is_added)
        removed = tuple(line.value.rstrip() for line in lines if line.is_removed)
        if added:
            yield Edit(path, at, added, removed)
        elif removed:  # a decorator belonged to the line after it, and a statement to those before
            is_decorator = removed[0].lstrip().startswith(("@", "#[")) and not any(
                defined_by(line, path) for line in removed
            )
            is_last = at >= hunk.target_start + hunk.target_length
            yield Edit(path, at if is_decorator and not is_last else last_written, (), removed)
        for text in (line.value for line in lines) if is_context else added:
            last_written = at if text.strip() else last_written
            at += 1


def _cut(edit: Edit, first: int, last: int) -> Edit:
    start = max(edit.line, first)
    added = edit.added[start - edit.line : last - edit.line + 1]
    blank = next((n for n, line in enumerate(added) if is_code(line)), 0)
    return Edit(edit.path, start + blank, added[blank:], edit.removed)


def _unannotated(lines: tuple[str, ...]) -> list[str]:
    return _TOKEN.findall(_ANNOTATION.sub("", "\n".join([*lines, ""])))


def _meaning(lines: tuple[str, ...]) -> list[object]:
    """The tokens, and each statement's depth, which in Python is part of what it means."""
    text = _REMARK.sub("", "\n".join(filter(is_code, lines)))
    text = _SIGNATURE.sub(lambda signature: _ANNOTATION.sub("", signature[0]), text)
    text = _AS_FUNCTION.sub(r"\2.\1(", text.replace("'", '"'))
    meaning: list[object] = []
    depth = 0
    for line in filter(str.strip, text.split("\n")):
        if depth <= 0:
            meaning.append(indent_of(line))
        for token in _TOKEN.findall(line):
            depth += (token in "([") - (token in ")]")
            if token == ")" and line.lstrip().startswith(")") and meaning[-1] == ",":
                meaning.pop()
            meaning.append(token)
    return meaning
