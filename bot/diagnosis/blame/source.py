"""The shape of a source file in any language, going by its indentation."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

_WIDTH = 300  # what a line defines shows at its start, and minified lines are endless
_DEPTH = 20
_DEFINITIONS = [
    re.compile(pattern)
    for pattern in (
        r"\s*(?:TYPED_)?TEST(?:_[FP])?\(\w+, *(\w+)",
        r"\s*(?:[\w()]+ ){0,4}(?:def|fn|func?|function|class|struct|enum|trait) (\w+)",
        r"#\s*define (\w+)",
        # A C-like function: a type, a name and parameters, with no end of statement.
        r"\s*(?!(?:return|else|new|throw|await|assert|raise|yield|if|elif|while|for|with|not|in"
        r"|and|or|case|match|from|del|except|lambda)\b)"
        r"(?:\w[\w:<>\[\]*&]* ){1,6}[*&]*(?:\w+::)*(?!(?:if|in|and|or|not)\b)(\w+)\([^;]*(?:$|\{)",
        # A constant, which is not indented.
        r"(?:[\w:<>]+ ){0,4}(\w+)(?:: [^=]{1,80})? ?=[^=]",
    )
]
_NOT_CODE = re.compile(
    r"\s*(?:$|#(?!\[|define|include|if|else|elif|endif|pragma|undef)|//|/\*|\* |\*/?$)"
)
_CONTINUATION = re.compile(r"\s*(?:[){}\]]|#(?!define|\[)|(?:public|private|protected):)")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from (\.*+)([\w.]*) )?import (\([^()]*|[^#\n]*)")
_IMPORTED = re.compile(r"([\w.]+)(?: as (\w+))?")
_INCLUDE = re.compile(r"\s*(?:#include|import|use) ")
_CLASS = re.compile(r"\s*(?:\w+ ){0,4}(?:class|struct|trait) ")
_DECORATOR = re.compile(r"\s*(?:@|#\[)")


@dataclass(frozen=True)
class Definition:
    """A function, a class or a constant."""

    path: str
    name: str
    indent: int
    first: int  # its first decorator, if it has any
    last: int
    is_class: bool = False


@dataclass(frozen=True)
class SourceFile:
    """A file at head: all of it, or the lines that a diff shows."""

    path: str
    lines: Mapping[int, str]

    def around(self, line: int) -> list[Definition]:
        """The definitions that hold a line, innermost first."""
        return self._by_line.get(line, [])

    def named(self, name: str) -> list[Definition]:
        return self._by_name.get(name, [])

    def code(self, first: int, last: int) -> str:
        lines = (self.lines.get(number, "") for number in range(first, last + 1))
        return "\n".join(filter(is_code, lines))

    def end_of_statement(self, first: int) -> int:
        """The line that closes the brackets which this one opens."""
        last, depth = first, 0
        while line := self.lines.get(last):
            depth += sum(map(line.count, "([")) - sum(map(line.count, ")]"))
            if depth <= 0:
                break
            last += 1
        return last

    @cached_property
    def docstring_lines(self) -> set[int]:
        found: set[int] = set()
        is_open = False
        for number, line in sorted(self.lines.items()):
            follows_heading = self.lines.get(number - 1, "").rstrip().endswith(":")
            if is_open or (follows_heading and line.lstrip().startswith(('"""', 'r"""'))):
                found.add(number)
                is_open ^= line.count('"""') == 1
        return found

    @cached_property
    def imports(self) -> dict[str, list[str]]:
        """Each name that a Python file imports, and the dotted path that it stands for."""
        imports = {}
        for dots, module, names in _IMPORT.findall("\n".join(self.lines.values())):
            package = self.path.split("/")[: -len(dots)] if dots else []
            for name, alias in _IMPORTED.findall(names):
                parts = name.split(".") if alias else name.split(".")[:1]
                imports[alias or parts[0]] = [*package, *filter(None, module.split(".")), *parts]
        return imports

    @cached_property
    def included_words(self) -> set[str]:
        """The words in the includes and imports of a file in another language."""
        includes = filter(_INCLUDE.match, self.lines.values())
        return {word for line in includes for word in re.findall(r"\w+", line)}

    @cached_property
    def _definitions(self) -> list[Definition]:
        return list(_definitions(self.path, self.lines))

    @cached_property
    def _by_name(self) -> dict[str, list[Definition]]:
        by_name: dict[str, list[Definition]] = {}
        for definition in self._definitions:
            by_name.setdefault(definition.name, []).append(definition)
        return by_name

    @cached_property
    def _by_line(self) -> dict[int, list[Definition]]:
        by_line: dict[int, list[Definition]] = {}
        for definition in self._definitions:
            for number in range(definition.first, definition.last + 1):
                by_line.setdefault(number, []).append(definition)
        return by_line


def is_code(line: str) -> bool:
    return not _NOT_CODE.match(line)


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def defined_by(line: str) -> str | None:
    found = (pattern.match(line[:_WIDTH]) for pattern in _DEFINITIONS)
    return next((match[1] for match in found if match), None)


def _definitions(path: str, lines: Mapping[int, str]) -> Iterator[Definition]:
    """Each one comes before those that enclose it."""
    opened: list[Definition] = []
    decorator: Definition | None = None  # the first of those that await their function
    previous = 0
    for number, line in sorted(item for item in lines.items() if is_code(item[1])):
        indent = indent_of(line)
        if not _CONTINUATION.match(line) and not (decorator and indent > decorator.indent):
            while opened and opened[-1].indent >= indent:
                yield replace(opened.pop(), last=previous)
            start = decorator or Definition(path, "", indent, number, number)
            if len(opened) < _DEPTH and (name := defined_by(line)):
                opened.append(replace(start, name=name, is_class=bool(_CLASS.match(line))))
            decorator = start if _DECORATOR.match(line) else None
        previous = number
    yield from (replace(definition, last=previous) for definition in reversed(opened))
