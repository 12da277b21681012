"""The shape of a source file in any language, going by its indentation."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

_WIDTH = 300  # what a line defines shows at its start, and minified lines are endless
_DEFINITIONS = [
    re.compile(pattern)
    for pattern in (
        r"\s*(?:TYPED_)?TEST(?:_[FP])?\(\w+, *(\w+)",
        r"\s*(?:[\w()]+ ){0,4}(?:def|fn|func?|function|class|struct|enum|trait) (\w+)",
        r"#\s*define (\w+)",
        # A C-like function: a type, then a name, then no end of statement.
        r"\s*(?!(?:return|else|new|throw|await|assert|raise|yield|if|elif|while|for|with|not|in"
        r"|and|or|case|match|from|del|except|lambda)\b)"
        r"(?:\w[\w:<>,\[\]*&]* ){1,6}[*&]*(?:\w+::)*(\w+)\([^;]*$",
    )
]
_CONSTANT = re.compile(r"(?:[\w:<>]+ ){0,4}(\w+)(?:: [^=]{1,80})? ?=[^=]")
_NOT_CODE = re.compile(
    r"\s*(?:$|#(?!\s*(?:define|include|if|el|endif|pragma|undef)|\[)|//|/\*|\* |\*/?$)"
)
_NOT_A_HEADING = re.compile(r"\s*(?:[){\]]|#|(?:public|private|protected):)")
_DECORATOR = re.compile(r"\s*(?:@|#\[)")


@dataclass(frozen=True)
class Definition:
    """A function, class or constant."""

    name: str
    first: int  # its first decorator, if it has any
    last: int
    top_level: bool


@dataclass
class _Open:
    name: str
    first: int
    indent: int


@dataclass(frozen=True)
class Source:
    """A file at head: all of it, or the lines that a diff shows."""

    path: str
    lines: Mapping[int, str]

    @cached_property
    def definitions(self) -> list[Definition]:
        """Each one comes before those that enclose it."""
        return list(_definitions(self.lines))

    def around(self, line: int) -> list[Definition]:
        """The definitions that hold a line, innermost first."""
        return self._holders.get(line, [])

    def named(self, name: str) -> list[Definition]:
        return [definition for definition in self.definitions if definition.name == name]

    def text(self, first: int, last: int) -> str:
        lines = (self.lines.get(number, "") for number in range(first, last + 1))
        return "\n".join(filter(is_code, lines))

    @cached_property
    def _holders(self) -> dict[int, list[Definition]]:
        holders: dict[int, list[Definition]] = {}
        for definition in self.definitions:
            for number in range(definition.first, definition.last + 1):
                holders.setdefault(number, []).append(definition)
        return holders


def is_code(line: str) -> bool:
    return not _NOT_CODE.match(line)


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def defined_by(line: str) -> str | None:
    """The name that a line gives to a function, a class or a constant of the module."""
    found = (pattern.match(line[:_WIDTH]) for pattern in (*_DEFINITIONS, _CONSTANT))
    return next((match[1] for match in found if match), None)


def _definitions(lines: Mapping[int, str]) -> Iterator[Definition]:
    opened: list[_Open] = []
    decorated: tuple[int, int] | None = None  # the line and indent of a waiting decorator
    last = 0
    for number, line in sorted(lines.items()):
        if not is_code(line):
            continue
        indent = indent_of(line)
        in_decorator = decorated is not None and indent > decorated[1]
        if not in_decorator and (
            not _NOT_A_HEADING.match(line) or defined_by(line) or _DECORATOR.match(line)
        ):
            while opened and opened[-1].indent >= indent:
                closed = opened.pop()
                yield Definition(closed.name, closed.first, last, top_level=not opened)
            if name := defined_by(line):
                opened.append(_Open(name, decorated[0] if decorated else number, indent))
            decorated = (decorated or (number, indent)) if _DECORATOR.match(line) else None
        last = number
    while opened:
        closed = opened.pop()
        yield Definition(closed.name, closed.first, last, top_level=not opened)
