"""What only a file's text shows: a test that a later definition hides, or that skips itself."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Union

from .model import Shadow, Site
from .sketches import Function, called

_Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_PARTS = ("body", "orelse", "finalbody", "handlers", "cases")
# Under these decorators a `def` is no test, or lives on under another name.
_NOT_HIDDEN = {"overload", "fixture", "property", "setter", "register", "expand"}
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%s")
_SKIPS = {"pytest.skip", "pytest.xfail", "self.skipTest", "unittest.SkipTest", "SkipTest"}


class ParsedModule:
    def __init__(self, root: Path, path: str) -> None:
        self._path = path
        self.body: list[ast.stmt] = []
        self.is_sound = False  # if not, its import fails too, and says why
        with suppress(OSError, SyntaxError, ValueError, RecursionError):
            self.body, self.is_sound = ast.parse((root / path).read_bytes()).body, True
        self._blocks = list(_blocks(self.body, ()))
        functions = [n for _, block in self._blocks for n in block if isinstance(n, FUNCTIONS)]
        self.functions: dict[int, Function] = {node.lineno: node for node in functions}
        self.classes = {n.name: n for n in own_statements(self.body) if isinstance(n, ast.ClassDef)}
        self._named = {node.name: node.lineno for node in functions}
        self._decorated = {
            node.decorator_list[0].lineno: node.lineno for node in functions if node.decorator_list
        }
        self.skips = {node.lineno: why for node in functions if (why := _skip_in(node))}
        self.skip = next(filter(None, map(_skip_by, self.body)), None)  # of all, on every machine
        self.aliases = {
            called(node.targets[0]): node.value
            for node in self.body
            if isinstance(node, ast.Assign)
        }

    def def_line(self, first_line: int) -> int:
        """A function's code starts at its first decorator."""
        return self._decorated.get(first_line, first_line)

    def line_of(self, name: str) -> int:
        return self._named.get(name, 1)

    def function_around(self, line: int) -> str:
        """The name of the module's function whose body holds this line, or nothing."""
        functions = (node for node in own_statements(self.body) if isinstance(node, FUNCTIONS))
        return next((e.name for e in functions if e.lineno < line <= (e.end_lineno or 0)), "")

    def lines_spelling(self, name: str, part: str) -> set[int]:
        """The lines with a string that holds `part`, and from which `name` could be made."""
        return {
            line
            for text, line in self._strings
            if part in text and all(piece in name for piece in _PLACEHOLDER.split(text))
        }

    @cached_property
    def _strings(self) -> list[tuple[str, int]]:
        nodes = (node for statement in self.body for node in ast.walk(statement))
        constants = (node for node in nodes if isinstance(node, ast.Constant))
        return [(each.value, each.lineno) for each in constants if isinstance(each.value, str)]

    def shadows(self, test_names: Collection[str]) -> Iterator[Shadow]:
        """Only within one block: definitions under different conditions are alternatives."""
        for owners, block in self._blocks:
            for earlier, later in _redefinitions(block):
                for names, test in _tests(earlier, test_names):
                    sites = Site(self._path, test.lineno), Site(self._path, later.lineno)
                    yield Shadow("::".join([self._path, *owners, *names]), *sites)


def own_statements(block: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """A module's or a class's statements, with those under its `if`, `try` and `with`."""
    for node in block:
        yield node
        for part in () if isinstance(node, _DEFINITIONS) else _PARTS:
            yield from own_statements(getattr(node, part, ()))


def _blocks(
    block: Sequence[ast.AST], owners: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], Sequence[ast.AST]]]:
    """Each run of statements that an import executes, with the classes around it."""
    yield owners, block
    for node in block:
        if isinstance(node, ast.ClassDef):
            yield from _blocks(node.body, (*owners, node.name))
        elif not isinstance(node, FUNCTIONS):
            for part in _PARTS:
                if inner := getattr(node, part, None):
                    yield from _blocks(inner, owners)


def _redefinitions(block: Sequence[ast.AST]) -> Iterator[tuple[_Definition, _Definition]]:
    """A definition that was used before it was replaced, as a base class say, is not lost."""
    latest: dict[str, tuple[int, _Definition]] = {}
    for position, node in enumerate(block):
        if isinstance(node, _DEFINITIONS):
            if node.name in latest:
                start, earlier = latest[node.name]
                if not any(_uses(each, node.name) for each in block[start + 1 : position + 1]):
                    yield earlier, node
            latest[node.name] = position, node


def _uses(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Name):
        return node.id == name
    at_import = node.decorator_list if isinstance(node, FUNCTIONS) else ast.iter_child_nodes(node)
    return any(_uses(child, name) for child in at_import)


def _tests(
    node: _Definition, test_names: Collection[str]
) -> Iterator[tuple[tuple[str, ...], _Definition]]:
    if isinstance(node, ast.ClassDef):
        for member in node.body:
            if isinstance(member, _DEFINITIONS):
                yield from (((node.name, *names), t) for names, t in _tests(member, test_names))
    elif node.name.startswith("test") or node.name in test_names:
        decorators = set(map(called, node.decorator_list))
        if not decorators & _NOT_HIDDEN:
            yield (node.name,), node


def _skip_in(function: Function) -> str | None:
    """The reason, if the first thing that it does is to skip."""
    return _skip_by(function.body[bool(ast.get_docstring(function)) and len(function.body) > 1])


def _skip_by(statement: ast.stmt) -> str | None:
    call = statement.exc if isinstance(statement, ast.Raise) else getattr(statement, "value", None)
    if not isinstance(call, ast.Call) or ast.unparse(call.func) not in _SKIPS:
        return None
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    return str(given[0].value) if given and isinstance(given[0], ast.Constant) else "skips itself"
