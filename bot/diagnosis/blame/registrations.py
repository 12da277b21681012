"""Code that is found by a key and not by its name: operators, handlers, entries of a table."""

import re
from collections import Counter
from collections.abc import Iterable

from bot.diagnosis.blame.changes import Changes, Edit
from bot.diagnosis.blame.imports import imports_in
from bot.diagnosis.blame.modules import Modules
from bot.diagnosis.blame.source import Definition, SourceFile, is_code, is_test_file

_WIDTH = 1000
_MAX_IMPORTS = 50  # each costs calls to git
_NAME = r"[A-Za-z_]\w*+(?:(?:\.|::)\w++)*+"
# A bare lower-case word is a variable or a parameter.
_KEY = rf"""["']?((?:(?<=["'])|(?=[A-Z]|\w+[.:]+\w)){_NAME})["']?"""
_REGISTERS = r"(?i:regist|impl|dispatch|handle|lowering|overrid)\w{0,40}"
_DECORATOR = re.compile(rf"{_REGISTERS}\(([^)]*)")
_ENTRIES = [
    re.compile(pattern)
    for pattern in (
        rf"\w\[{_KEY}\] ?=[^=]",  # OPS[key] = handler
        rf"(?:^\s*|[{{,] ?){_KEY} ?(?::(?!:)|=>)",  # key: handler
        rf"^\s*(?:case |[{{(])?{_KEY}\s*(?:[,:]|$)",  # one of a list, or of a switch
        rf"(?:==|\bis) {_KEY}",  # one of a chain of ifs
    )
]
_ARGUMENTS = re.compile(rf"(?:^\s*@[\w.]+|{_REGISTERS}|\.def|\bin )[(\[{{](.*)")
_IS_LACKING = re.compile(
    r"(?i)un(?:implemented|supported|known|registered|recogni[sz]ed|handled)|KeyError|NotImplemented"
    r"|(?:not|n't) (?:\w+ )?(?:implement|support|regist|found|run|find)|dispatch failed"
    r"|\bno (?:\w+ ){0,3}(?:kernel|implementation|handler|rule|lowering|registered)"
)
# An error sets a key off from its prose: in quotes, with dots, after a colon or a noun.
_NAMED = re.compile(
    rf"""["'`]({_NAME})["'`]|(\w++(?:(?:\.|::)\w++)++)"""
    rf"|(?:\b(?:function|method|op|operator|for)|:) (\w+)(?=$|[>,]| of | is | not )"
)
_NOT_KEYS = frozenset({"None", "True", "False", "self", "else", "try", "default", "return"})


def registered_in(source: SourceFile) -> list[tuple[Definition, set[str]]]:
    """What a file's decorators register, and under which keys."""
    decorated = (each for each in source.children(None) if each.first < each.heading)
    found = ((each, _DECORATOR.findall(source.decorators(each))) for each in decorated)
    return [(each, _keys(re.findall(_NAME, " ".join(calls)))) for each, calls in found if calls]


def removed_registration(error: str, changes: Changes, modules: Modules) -> tuple[Edit, str] | None:
    """The edit that takes away the key which an error says is lacking, and that key in full."""
    names = map("".join, _NAMED.findall(error)) if _IS_LACKING.search(error) else ()
    for name in dict.fromkeys(names):
        for key in _keys([name]):
            edits = _dropping_entry(key, changes)
            edits = edits or [
                each
                for each in changes.removing("import")[:_MAX_IMPORTS]
                if _drops_module(each, key, changes, modules)
            ]
            if edits := [each for each in edits if not is_test_file(each.path)]:
                return (edits[0], name) if len({each.path for each in edits}) == 1 else None
    return None


def _dropping_entry(key: str, changes: Changes) -> list[Edit]:
    """For each file that loses a key, the first edit to remove it. One that only moved is kept."""
    first: dict[str, Edit] = {}
    for edit in changes.removing(key):
        if key in _registered_by(edit.removed):
            first.setdefault(edit.path, edit)
    return [
        edit
        for path, edit in first.items()
        if _registered_by(line for each in changes.edits_in(path) for line in each.removed)[key]
        > _registered_by(line for each in changes.edits_in(path) for line in each.added)[key]
    ]


def _drops_module(edit: Edit, key: str, changes: Changes, modules: Modules) -> bool:
    """An import that looks unused may be there for what its module registers."""
    before = imports_in(edit.path, edit.removed)
    dropped = before.in_full - changes.source(edit.path).imports.in_full
    found = (modules.find(edit.path, dotted) for dotted in dropped)
    return any(key in keys for each in found if each for _, keys in registered_in(each))


def _registered_by(lines: Iterable[str]) -> Counter[str]:
    keys: Counter[str] = Counter()
    for line in (each[:_WIDTH] for each in lines if is_code(each)):
        names = [name for pattern in _ENTRIES for name in pattern.findall(line)]
        keys.update(_keys([*names, *re.findall(_NAME, " ".join(_ARGUMENTS.findall(line)))]))
    return keys


def _keys(names: Iterable[str]) -> set[str]:
    """The telling word of each name: `cat`, of `torch.cat`, `aten::cat` and `aten.cat.default`."""
    keys = set()
    for name in names:
        parts = re.split(r"\.|::", name.removesuffix(".default"))
        keys.add(parts[parts.index("aten") + 1] if "aten" in parts[:-1] else parts[-1])
    return keys - _NOT_KEYS
