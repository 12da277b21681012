"""The shape of a source file in any language, going by its indentation."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bot.diagnosis.blame.imports import Imports, imports_in

_WIDTH = 300  # what a line defines shows at its start, and minified lines are endless
_DEPTH = 20
_PYTHON_DEFINITIONS = (
    re.compile(r"\s*(?:async def|def|class) (\w+)"),
    re.compile(r"(?!(?:else|try)\b)(\w+)(?:: ?[^=]{1,80})? ?=[^=]"),
)
_DEFINITIONS = (
    re.compile(r"\s*(?:TYPED_)?TEST(?:_[FP])?\(\w+, *(\w+)"),
    re.compile(r"\s*(?:[\w()]+ ){0,4}(?:def|fn|func?|function|class|struct|enum|trait) (\w+)"),
    re.compile(r"#\s*define (\w+)"),
    re.compile(  # a C-like function: a type, a name and parameters, with no end of statement
        r"\s*(?!(?:return|else|new|throw|await|assert|raise|yield|if|elif|while|for|with|not|in"
        r"|and|or|case|match|from|del|except|lambda)\b)"
        r"(?:\w[\w:<>\[\]*&]* ){1,6}[*&]*(?:\w+::)*(?!(?:if|in|and|or|not)\b)(\w+)\([^;]*(?:$|\{)"
    ),
    re.compile(r"(?:[\w:<>]+ ){0,4}(\w+)(?:: [^=]{1,80})? ?=[^=]"),  # a constant: not indented
)
_SOURCE_SUFFIXES = (
    ".py", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".cu", ".cuh", ".hip", ".cl", ".metal",
    ".mm", ".rs", ".java", ".kt", ".scala", ".go", ".js", ".ts", ".mojo",
)  # fmt: skip
_TEST_PATH = re.compile(r"(?:^|[/_.])(?:conftest|(?:unit)?tests?|specs?)[/_.]|Tests?(?![a-z])")
_DOCSTRING = re.compile(r"""\s*r?("{3}|'{3})""")
_HEADING_END = re.compile(r":\s*(?:#.*)?$")
_NOT_CODE = re.compile(
    r"\s*(?:$|#(?!\[|define|include|if|else|elif|endif|pragma|undef)|//|/\*|\* |\*/?$)"
)
_CONTINUATION = re.compile(r"\s*(?:[){}\]]|#(?!define|\[)|(?:public|private|protected):)")
_STRING_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'| (?:#|//) .*""")
_INCLUDE = re.compile(r"\s*(?:#include|import|use) ")
_CLASS = re.compile(r"\s*(?:\w+ ){0,4}(?:class|struct|trait) ")
_DECORATOR = re.compile(r"\s*(?:@|#\[)")


class Definition(NamedTuple):
    """A function, a class or a constant."""

    path: str
    name: str
    indent: int
    first: int  # its first decorator, if it has any
    heading: int  # the line that names it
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

    def children(self, parent: Definition | None) -> list[Definition]:
        """The members of a class; or, with None, what the file defines at its top level."""
        return self._by_parent.get(parent, [])

    def parent(self, definition: Definition) -> Definition | None:
        around = self.around(definition.first)
        return next((each for each in around if each.indent < definition.indent), None)

    def code(self, first: int, last: int) -> str:
        """Those lines, less comments and docstrings."""
        return self._code(range(first, last + 1))

    def own_code(self, definition: Definition) -> str:
        """All of a function, but of a class only what lies outside its methods."""
        numbers = range(definition.first, definition.last + 1)
        if not definition.is_class:
            return self._code(numbers)
        return self._code(number for number in numbers if self.around(number)[0] == definition)

    def decorators(self, definition: Definition) -> str:
        return self.code(definition.first, definition.heading - 1)

    def _code(self, numbers: Iterable[int]) -> str:
        lines = (self.lines.get(each, "") for each in numbers if each not in self.docstring_lines)
        return "\n".join(filter(is_code, lines))

    def end_of_statement(self, first: int) -> int:
        """The line that closes the brackets which this one opens."""
        last, depth = first, 0
        opening, closing = ("([{", ")]}") if self.path.endswith(".py") else ("([", ")]")
        while line := self.lines.get(last):
            bare = _STRING_OR_COMMENT.sub("", line)
            depth += sum(map(bare.count, opening)) - sum(map(bare.count, closing))
            if depth <= 0 and not line.endswith("\\"):
                break
            last += 1
        return last

    def end_of_signature(self, definition: Definition) -> int:
        is_function = self.lines[definition.heading].lstrip().startswith(("def ", "async def "))
        return self.end_of_statement(definition.heading) if is_function else definition.heading

    @cached_property
    def docstring_lines(self) -> set[int]:
        found: set[int] = set()
        quotes, may_start = "", 1 in self.lines
        for number, line in sorted(self.lines.items()):
            if quotes:
                found.add(number)
                quotes = "" if quotes in line else quotes
            elif may_start and (opening := _DOCSTRING.match(line)):
                found.add(number)
                quotes = opening[1] if line.count(opening[1]) == 1 else ""
                may_start = False
            elif is_code(line):
                may_start = bool(_HEADING_END.search(line[-_WIDTH:]))
        return found

    @cached_property
    def imports(self) -> Imports:
        return imports_in(self.path, self.lines.values())

    @cached_property
    def included_words(self) -> set[str]:
        """The words in the includes and imports of a file in another language."""
        includes = filter(_INCLUDE.match, self.lines.values())
        return {word for line in includes for word in re.findall(r"\w+", line)}

    @cached_property
    def _definitions(self) -> list[Definition]:
        return list(_definitions(self.path, self.lines, self.docstring_lines))

    @cached_property
    def _by_parent(self) -> dict[Definition | None, list[Definition]]:
        by_parent: dict[Definition | None, list[Definition]] = {}
        for definition in self._definitions:
            by_parent.setdefault(self.parent(definition), []).append(definition)
        return by_parent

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


def is_source(path: str) -> bool:
    return path.endswith(_SOURCE_SUFFIXES)


def is_test_file(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def defined_by(line: str, path: str) -> str | None:
    """The name that a line of that file defines, if any."""
    for pattern in _PYTHON_DEFINITIONS if path.endswith(".py") else _DEFINITIONS:
        if found := pattern.match(line[:_WIDTH]):
            return found[1]
    return None


def _definitions(path: str, lines: Mapping[int, str], prose: set[int]) -> Iterator[Definition]:
    """The definitions of a file, each before those that enclose it."""
    opened: list[Definition] = []
    decorator: tuple[int, int] | None = None  # the line and indent of the first that awaits its def
    previous = 0
    for number, line in sorted(item for item in lines.items() if is_code(item[1])):
        indent = indent_of(line)
        continues = _CONTINUATION.match(line) or (decorator and indent > decorator[1])
        if not continues and number not in prose:
            while opened and opened[-1].indent >= indent:
                yield opened.pop()._replace(last=previous)
            first, depth = decorator or (number, indent)
            if len(opened) < _DEPTH and (name := defined_by(line, path)):
                is_class = bool(_CLASS.match(line))
                opened.append(Definition(path, name, depth, first, number, number, is_class))
            decorator = (first, depth) if _DECORATOR.match(line) else None
        previous = number
    yield from (definition._replace(last=previous) for definition in reversed(opened))
