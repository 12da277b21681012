"""The changed code that a failure may have run, and whether any of it stands out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from bot.diagnosis.blame.changes import WORD, Changes, Edit
from bot.diagnosis.blame.reach import Reach
from bot.diagnosis.blame.source import Definition, is_code, is_source, is_test_file
from bot.diagnosis.blame.trace import Trace
from bot.diagnosis.finding import Blame

_NEAR = 3  # steps
_LEAD = 2  # the points by which a file must beat every other
_MAX_SHARED = 3  # words that count
_MAX_UNSEEN_FILES = 20
_PART = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_COMMON = frozenset({
    "and", "are", "assert", "assertion", "class", "def", "else", "equal", "error", "expected",
    "false", "for", "from", "got", "init", "int", "lib", "none", "not", "return", "self", "src",
    "str", "test", "the", "true", "unit", "value", "with",
})  # fmt: skip
_DISTINCTIVE = re.compile(r"[^_]_[^_]|[^_]{9}")
_MEMBER = re.compile(r"\s*(?:(?:async )?def (\w+)|(\w+) ?[:=])")
_IMPORT = re.compile(r"\s*(?:from \S+ import|import|__all__|__version__)\b|\s*[\w\"']*,?\)?$")


@dataclass(frozen=True)
class _Suspect:
    """An edit that may have run, and how many steps from the failure."""

    edit: Edit
    definition: Definition | None  # None for a statement of the module itself
    steps: float  # infinite where the walk could only not rule it out


def nearby_edit(trace: Trace) -> Iterator[Blame]:
    """As `any_edit`, but only what the failing code plainly uses, which is evidence of guilt."""
    reach = Reach(trace, _NEAR)
    if any(each.steps <= _NEAR for each in _reached(trace.changes, reach)):
        suspect = _outstanding(trace, _suspects(trace))
        if suspect and suspect.steps <= _NEAR:
            yield _blame(suspect)


def any_edit(trace: Trace) -> Iterator[Blame]:
    """The failing code may have run something changed, and no other file rivals that one."""
    if suspect := _outstanding(trace, _suspects(trace)):
        yield _blame(suspect)


def _suspects(trace: Trace) -> list[_Suspect]:
    reach = Reach(trace)
    reached = list(_reached(trace.changes, reach))
    seen = {each.definition for each in reached}
    found = [*reached, *(each for each in _unseen(trace, reach) if each.definition not in seen)]
    if not reach.is_cut_short:
        return found
    # Where every test reaches hundreds of files, to be reached means nothing by itself.
    subject = _parts(trace.test_name.rpartition("/")[2])
    return [each for each in found if each.steps <= _NEAR or _words(trace.changes, each) & subject]


def _reached(changes: Changes, reach: Reach) -> Iterator[_Suspect]:
    for steps, definition in list(reach):  # a class's edits are judged by the whole walk
        if edits := changes.edits_of(definition):
            if definition.is_class:
                yield from _in_class(changes, reach, definition, steps)
            else:
                yield from (_Suspect(edit, definition, steps) for edit in edits)
    for path, steps in reach.files.items():
        yield from (_Suspect(edit, None, steps + _NEAR) for edit in _in_module(changes, path))


def _in_class(changes: Changes, reach: Reach, cls: Definition, steps: int) -> Iterator[_Suspect]:
    """A class's own edits: to its bases and attributes, and the methods that it has lost."""
    source = changes.source(cls.path)
    methods = source.children(cls)
    depth = methods[0].indent if methods else cls.indent + 4
    for edit in changes.edits_of(cls):
        own = [n for n in edit.lines if edit.added and source.around(n)[:1] == [cls]]
        lines = [line for n in own if (line := source.code(n, n))]
        lost = [
            each for each in edit.removed if each[:depth].isspace() and each[depth:][:1].strip()
        ]
        names = {
            "".join(found.groups("")) for line in lines + lost if (found := _MEMBER.match(line))
        }
        names -= {each.name for each in methods}
        called = [at for (_, name), at in reach.calls.items() if name in names]
        if called:
            yield _Suspect(edit, cls, max(steps, min(called)))
        elif (lines and edit.removed) or any(name.startswith("__") for name in names):
            yield _Suspect(edit, cls, steps + _NEAR)  # it may be read by a library


def _in_module(changes: Changes, path: str) -> Iterator[Edit]:
    """The edits to what a module does as it is imported, such as to fill a table."""
    source = changes.source(path)
    for edit in changes.edits_in(path) if path.endswith(".py") else ():
        added = [source.code(n, n) for n in edit.lines if edit.added and not source.around(n)]
        # A function that goes unregistered is missed; any other would be named by the error.
        removed = [each for each in edit.removed if re.match(r"@|[\w.]+ ?[(\[|+]", each)]
        if changes.matters(edit) and not all(map(_IMPORT.match, [*added, *removed])):
            yield edit


def _unseen(trace: Trace, reach: Reach) -> Iterator[_Suspect]:
    """What the walk cannot follow: into native code, or past a dynamic import or dispatch."""
    changes = trace.changes
    called = tuple(f"{name}_" for _, name in reach.calls if _DISTINCTIVE.search(name))
    paths = [path for path in changes.paths if is_source(path) and not is_test_file(path)]
    packages = {path.partition("/")[0] for path in reach.files if reach.is_dynamic}
    for path in paths if len(paths) <= _MAX_UNSEEN_FILES else ():
        source, is_python = changes.source(path), path.endswith(".py")
        holders = (each for e in changes.edits_in(path) for each in source.around(e.line)[:1])
        for definition in dict.fromkeys(each for each in holders if each not in trace.entered):
            if is_python:
                may_run = path.partition("/")[0] in packages
            else:  # a binding is named for its kernel, or for the kernel's file
                may_run = any(f"{n}_".startswith(called) for n in (definition.name, _stem(path)))
            steps = inf if is_python and path not in reach.files else _NEAR + 1
            if may_run:
                yield from (_Suspect(e, definition, steps) for e in changes.edits_of(definition))


def _outstanding(trace: Trace, suspects: list[_Suspect]) -> _Suspect | None:
    if not suspects:
        return None
    changes = trace.changes
    words = {each: _words(changes, each) for each in suspects}
    # What every suspect has in common, such as the project's name, tells none from another.
    common = frozenset.intersection(*words.values())
    in_test = _parts(trace.test_id) - common
    in_error = _parts(trace.headline) - common - in_test

    def points(suspect: _Suspect) -> int:
        """Distance says little: a test often checks the far end of a pipeline."""
        nearness = sum(suspect.steps <= limit for limit in (1, _NEAR)) + 2 * (suspect.steps < inf)
        shared = 2 * min(len(words[suspect] & in_test), _MAX_SHARED)
        # Old tests break more often by what is rewritten than by what is only added.
        return nearness + shared + bool(words[suspect] & in_error) + bool(suspect.edit.removed)

    best = max(suspects, key=lambda each: (points(each), -each.steps))
    rivals = (each for each in suspects if each.edit.path != best.edit.path)
    return best if all(points(best) - points(each) >= _LEAD for each in rivals) else None


def _words(changes: Changes, suspect: _Suspect) -> frozenset[str]:
    """The words for what an edit is about: its file, its class and function, and what it swaps."""
    edit = suspect.edit
    names = [each.name for each in changes.source(edit.path).around(edit.line)]
    before, after = (
        set(WORD.findall(" ".join(filter(is_code, lines)))) for lines in (edit.removed, edit.added)
    )
    swapped = before ^ after
    return _parts(" ".join([_stem(edit.path), *names, *(swapped if len(swapped) < 10 else ())]))


def _parts(text: str) -> frozenset[str]:
    return frozenset(part.lower().removesuffix("s") for part in _PART.findall(text)) - _COMMON


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _blame(suspect: _Suspect) -> Blame:
    return Blame(suspect.edit.path, suspect.edit.line, _reason(suspect))


def _reason(suspect: _Suspect) -> str:
    if suspect.definition is None:
        return "this changes what a module that the failing code uses does when it is imported"
    name = suspect.definition.name
    what = f"`{name}`" if name.strip("_") else "a registered function"
    if suspect.steps <= _NEAR:
        return f"this changes {what}, which the failing code uses"
    return f"this changes {what}, the likeliest of the changed code that the test may reach"
