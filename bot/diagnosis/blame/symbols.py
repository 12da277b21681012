"""Which of the project's definitions a piece of code uses, one step deep."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import PurePosixPath

from bot.diagnosis.blame.changes import Changes
from bot.diagnosis.blame.modules import Modules
from bot.diagnosis.blame.source import Definition, SourceFile, is_source

# A method to look for: in any class, or only in one and its subclasses.
Call = tuple[Definition | None, str]

_MAX_NAMES = 400  # in one piece of code; more than this points nowhere in particular
_MAX_ANCESTORS = 20
_USE = re.compile(r"(super\(\)\.|(?<!\.)\.|(?<![\w.]))([A-Za-z_]\w*+(?:(?:\.|::)\w++)*+)(?!=[^=])")
_STRING_OR_REMARK = re.compile(r"""(?s:"{3}.*?"{3})|(f?)("[^"\n]*"|'[^'\n]*')|(?<=\s)(?:#|//) .*""")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_GETATTR_OF_SELF = re.compile(r"""\bgetattr\(self, *(?!["']\w+["'] *[,)])""")
_QUOTED_NAME = re.compile(r"""["']([a-z_]\w*)["']""")
_DYNAMIC = re.compile(r"\b(?:import_module\(|__import__\(|__torch_(?:dispatch|function)__)")
_BASES = re.compile(r"class \w+(?:\[[^\]]*\])?\(([^)]*)")
_SELF = ("self", "this", "cls", "Self")
_OPERATORS = {
    "+": "add", "-": "sub neg", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod",
    "**": "pow", "@": "matmul", "&": "and", "|": "or", "^": "xor", "~": "invert",
    "<<": "lshift", ">>": "rshift", "<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq",
    "!=": "ne", "[": "getitem setitem", " in ": "contains iter next", "with ": "enter exit",
}  # fmt: skip
_OPERATOR = re.compile(
    "|".join(map(re.escape, sorted(_OPERATORS, key=len, reverse=True))).replace(
        r"|\[", r"|(?<=[\w)\]])\["
    )
)


@dataclass
class Uses:
    """What some code refers to."""

    definitions: list[Definition] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)  # the text does not give the object's class
    is_dynamic: bool = False  # it imports or dispatches by what it learns as it runs


class Symbols:
    """The names in a project's code. A like name in a file that isn't imported is a coincidence."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self.modules = Modules(changes)
        self.used_by = cache(self._used_by)
        self.lineage = cache(self._lineage)
        self.members = cache(self._members)

    def used_in(self, code: str, user: SourceFile, within: Definition | None) -> Uses:
        """What some code uses, which lies `within` a definition of that file."""
        around = user.around(within.heading) if within else []
        owner = next((each for each in around if each.is_class), None)
        bare = _STRING_OR_REMARK.sub(_code_in_string, code)
        uses = Uses(is_dynamic=bool(_DYNAMIC.search(bare)))
        for lead, dotted in list(dict.fromkeys(_USE.findall(bare)))[:_MAX_NAMES]:
            names = tuple(re.split(r"\.|::", dotted))
            if not user.path.endswith(".py"):
                uses.definitions += [] if lead else self._by_file_name(user, names)
            elif lead == ".":
                uses.calls += [(None, name) for name in names]
            elif lead and owner:
                uses.definitions += self._inherited(owner, names[0])
            elif names[0] in _SELF:
                uses.calls += [(None if n else owner, name) for n, name in enumerate(names[1:])]
            else:
                self._add_python_name(uses, user, names)
        operators = (_OPERATORS[each].split() for each in dict.fromkeys(_OPERATOR.findall(bare)))
        special = (
            f"__{side}{op}__" for each in operators for op in each for side in ("", "r", "i")
        )
        uses.calls += [(None, name) for name in special]
        if "getattr(" in bare:
            uses.calls += [(None, name) for name in _QUOTED_NAME.findall(code)]
        if owner and _GETATTR_OF_SELF.search(code):  # a visitor, which may call any of its own
            uses.calls += [(owner, name) for name in self.members(owner)]
        return uses

    def _used_by(self, definition: Definition) -> Uses:
        source = self._changes.source(definition.path)
        return self.used_in(source.own_code(definition), source, definition)

    def _add_python_name(self, uses: Uses, user: SourceFile, names: tuple[str, ...]) -> None:
        found, rest = self.modules.resolve(user.path, names)
        uses.definitions += found
        if found and found[-1].is_class and rest:
            uses.definitions += self.members(found[-1]).get(rest[0], [])
            rest = rest[1:]
        if not found and not rest:  # `len(x)` runs `__len__`
            rest = (f"__{names[0]}__",)
        uses.calls += [(None, name) for name in rest]

    def _lineage(self, cls: Definition) -> list[Definition]:
        """A class and then its ancestors in the project, nearest first."""
        lineage = [cls]
        for each in lineage:
            source = self._changes.source(each.path)
            heading = _BASES.search(
                source.code(each.heading, source.end_of_statement(each.heading))
            )
            for name in re.findall(r"[\w.]+", heading[1]) if heading else ():
                found, _ = self.modules.resolve(each.path, tuple(name.split(".")))
                fresh = [base for base in found if base.is_class and base not in lineage]
                lineage += fresh[: _MAX_ANCESTORS - len(lineage)]
        return lineage

    def _members(self, cls: Definition) -> dict[str, list[Definition]]:
        """The methods of a class by name, with those that it inherits and does not override."""
        members: dict[str, list[Definition]] = {}
        for each in reversed(self.lineage(cls)):
            own: dict[str, list[Definition]] = {}
            for member in self._changes.source(each.path).children(each):
                own.setdefault(member.name, []).append(member)
            members |= own
        return members

    def _inherited(self, cls: Definition, name: str) -> list[Definition]:
        found = (self.members(base).get(name) for base in self.lineage(cls)[1:])
        return next(filter(None, found), [])

    def _by_file_name(self, user: SourceFile, names: tuple[str, ...]) -> list[Definition]:
        """Other languages name a file after its class or module, or the header it implements."""
        *owners, name = names
        found = user.named(name) if not owners or owners[-1] in _SELF else []
        found = found or [
            definition
            for stem in {*owners[-1:], *user.included_words} & self._changed_by_stem.keys()
            for path in self._changed_by_stem[stem]
            for definition in self._changes.source(path).named(name)
        ]
        return found if len(found) == 1 and not found[0].is_class else []

    @cached_property
    def _changed_by_stem(self) -> dict[str, list[str]]:
        by_stem: dict[str, list[str]] = {}
        for path in self._changes.paths:
            if is_source(path) and not path.endswith(".py"):
                by_stem.setdefault(PurePosixPath(path).stem, []).append(path)
        return by_stem


def _code_in_string(found: re.Match[str]) -> str:
    return " ".join(["", *_PLACEHOLDER.findall(found[2]), ""]) if found[1] else " "
