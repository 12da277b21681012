"""Which of the project's definitions a piece of code uses."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from bot.diagnosis.blame.changes import Changes
from bot.diagnosis.blame.source import Definition, SourceFile

_HOPS = 3
_MAX_NAMES = 200  # in one piece of code; more than this points nowhere in particular
_MAX_DEFINITIONS = 50  # at each hop, likewise
_USE = re.compile(r"(?<![\w.])[A-Za-z_]\w*+(?:(?:\.|::)\w++)*+(?!=[^=])")
_STRING_OR_REMARK = re.compile(r""""[^"\n]*"|'[^'\n]*'|(?<=\s)(?:#|//) .*""")
_SOURCE_SUFFIXES = (
    ".py", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".cuh", ".hip", ".cl", ".metal",
    ".mm", ".rs", ".java", ".kt", ".scala", ".go", ".js", ".ts", ".mojo",
)  # fmt: skip


def is_source(path: str) -> bool:
    return path.endswith(_SOURCE_SUFFIXES)


def reached_from(user: SourceFile, code: str, changes: Changes) -> Iterator[list[Definition]]:
    """What the code uses, then what those use in turn: one list for each step outwards."""
    seen: set[Definition] = set()
    step = _used_by(user, code, changes)
    for _ in range(_HOPS):
        fresh = [each for each in dict.fromkeys(step) if each not in seen][:_MAX_DEFINITIONS]
        seen.update(fresh)
        yield fresh
        step = _used_within(fresh, changes)


def _used_within(definitions: Iterable[Definition], changes: Changes) -> Iterator[Definition]:
    for definition in definitions:
        source = changes.source(definition.path)
        yield from _used_by(source, source.code(definition.first, definition.last), changes)


def _used_by(user: SourceFile, code: str, changes: Changes) -> Iterator[Definition]:
    """A like name in a file that the code does not refer to is a coincidence."""
    resolve = _in_python if user.path.endswith(".py") else _by_file_name
    for use in list(dict.fromkeys(_USE.findall(_STRING_OR_REMARK.sub("", code))))[:_MAX_NAMES]:
        names = re.split(r"\.|::", use)
        is_own = len(names) == 2 and names[0] in ("self", "this", "cls", "Self")
        found = user.named(names[1]) if is_own else resolve(user, names, changes)
        if len(found) == 1 and not found[0].is_class:  # to use a class is to run few of its methods
            yield found[0]


def _in_python(
    user: SourceFile, names: list[str], changes: Changes, hops: int = _HOPS
) -> list[Definition]:
    """Follows a dotted name through imports, and through packages that pass it on."""
    if own := [each for each in user.named(names[0]) if each.indent == 0]:
        return own
    # Where the file is unread, `ops.clip` is taken to mean a module called ops.
    imported = user.imports.get(names[0]) if user.lines else names[:1]
    if not imported or not hops:
        return []
    dotted = [*imported, *names[1:]]
    for length in reversed(range(1, len(dotted))):
        if module := changes.python_module(tuple(dotted[:length])):
            return _in_python(module, dotted[length:], changes, hops - 1)
    return []


def _by_file_name(user: SourceFile, names: list[str], changes: Changes) -> list[Definition]:
    """Other languages name a file after its class or module, or after the header it implements."""
    *owners, name = names
    if not owners and (own := user.named(name)):
        return own
    stems = set(owners[-1:]) | user.included_words
    paths = (path for path in changes.paths if is_source(path) and not path.endswith(".py"))
    return [
        definition
        for path in paths
        if PurePosixPath(path).stem in stems
        for definition in changes.source(path).named(name)
    ]
