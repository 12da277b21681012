"""What a mechanical fix is given, and the edits to Python source that it is made of."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.confirm.probe.model import Device
from bot.fix.reproduction import FailingTest
from bot.history.snapshot import DefinedTest, Place, PythonFile, Snapshot, last_line

Node = ast.expr | ast.stmt | ast.keyword

_COMMENT = re.compile(rb"#.*")


@dataclass(frozen=True)
class FailureSite:
    failure: FailingTest
    snapshot: Snapshot
    base: Snapshot
    device: Device

    @cached_property
    def test(self) -> DefinedTest | None:
        return self.snapshot.test(self.failure.test)

    @cached_property
    def places(self) -> list[Place]:
        """The traceback's lines in the project, outermost first."""
        return self.snapshot.places(self.failure.frames)

    @property
    def in_test(self) -> Place | None:
        """The test's own line that failed."""
        own = (each for each in self.places if self.test and each.function is self.test.function)
        return next(own, None)


@dataclass(frozen=True)
class Edit:
    path: str
    start: int  # in bytes
    end: int
    text: str


@dataclass(frozen=True)
class Remedy:
    description: str  # sentences
    edits: Sequence[Edit]
    skips: bool = False


def replace_node(file: PythonFile, node: Node, text: str) -> Edit:
    return Edit(file.path, *file.span(node), text)


def append_to(file: PythonFile, node: ast.expr, suffix: str) -> list[Edit]:
    """Such as `.float()`, with brackets round an expression that needs them."""
    start, end = file.span(node)
    if isinstance(node, ast.Name | ast.Call | ast.Attribute | ast.Subscript):
        return [Edit(file.path, end, end, suffix)]
    return [Edit(file.path, start, start, "("), Edit(file.path, end, end, f"){suffix}")]


def add_argument(file: PythonFile, call: ast.Call, argument: str) -> Edit:
    """On a line of its own, if the others have that."""
    close = file.span(call)[1] - 1
    given: list[Node] = [*call.args, *call.keywords]
    if not given:
        return Edit(file.path, close, close, argument)
    last = max(given, key=file.span)
    end = file.span(last)[1]
    has_comma = b"," in _COMMENT.sub(b"", file.content[end:close])
    closing_line = file.line_starts[last_line(call) - 1]
    if file.content[closing_line:close].strip():
        return Edit(file.path, close, close, f" {argument}" if has_comma else f", {argument}")
    if has_comma:
        return insert_lines(file, last_line(call), [f"{indent_at(file, last.lineno)}{argument},"])
    return Edit(file.path, end, end, f", {argument}")


def remove_item(file: PythonFile, item: Node, items: Sequence[Node]) -> Edit:
    """One of several arguments or elements, with its comma."""
    place, (start, end) = items.index(item), file.span(item)
    if place:
        return Edit(file.path, file.span(items[place - 1])[1], end, "")
    return Edit(file.path, start, file.span(items[1])[0], "")


def remove_lines(file: PythonFile, node: Node) -> Edit:
    return Edit(file.path, file.line_starts[node.lineno - 1], file.line_starts[last_line(node)], "")


def insert_lines(file: PythonFile, before: int, lines: Iterable[str]) -> Edit:
    at, ending = file.line_starts[before - 1], "\r\n" if b"\r\n" in file.content else "\n"
    return Edit(file.path, at, at, "".join(line + ending for line in lines))


def add_import(file: PythonFile, module: str) -> list[Edit]:
    """Among the other imports, unless it is there."""
    if file.imports.get(module) == module:
        return []
    body = file.tree.body[bool(ast.get_docstring(file.tree)) :]
    first, *_ = (each for each in body if getattr(each, "module", "") != "__future__")
    line = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
    return [insert_lines(file, line, [f"import {module}"])]


def without_orphaned_imports(before: PythonFile, content: bytes) -> bytes:
    """Less each import of one name whose last use has gone, as a linter would fail it."""
    after = PythonFile(before.path, content)
    orphans = _names(before) - _names(after)
    for node in reversed(after.tree.body):
        if isinstance(node, ast.Import | ast.ImportFrom) and len(node.names) == 1:
            edit = remove_lines(after, node)
            is_alone = content[edit.start : edit.end].strip() == after.text(node).encode()
            if is_alone and (node.names[0].asname or node.names[0].name) in orphans:
                rest = content[edit.end :]
                content = content[: edit.start] + (rest if edit.start else rest.lstrip(b"\r\n"))
    return content


def indent_at(file: PythonFile, line: int) -> str:
    text = file.content[file.line_starts[line - 1] : file.line_starts[line]]
    return text[: len(text) - len(text.lstrip(b" \t"))].decode()


def quoted(file: PythonFile, text: str) -> str:
    """In the quotes that the file prefers."""
    quote = "'" if file.content.count(b"'") > file.content.count(b'"') else '"'
    return f"{quote}{text}{quote}"


def _names(file: PythonFile) -> set[str]:
    return {node.id for node in ast.walk(file.tree) if isinstance(node, ast.Name)}
