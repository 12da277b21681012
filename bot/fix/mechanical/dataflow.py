"""Which of a function's statements a value comes from, and what in them makes a tensor."""

import ast
import re
from collections.abc import Iterable

from bot.history.snapshot import Function, PythonFile

Assignment = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.For

_FACTORY = re.compile(
    r"torch\.(?:rand|randn|randint|randperm|ones|zeros|empty|full|arange|linspace|logspace|eye"
    r"|tensor|as_tensor)"
)
_COMPARISON = re.compile(r"(?i)(?:^|\.)(?:assert\w*(?:close|equal)|allclose|isclose|equal)$")


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}


def parameters_of(function: Function) -> list[str]:
    given = function.args
    return [each.arg for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)]


def assignments(function: Function) -> list[Assignment]:
    found = (node for node in ast.walk(function) if isinstance(node, Assignment))
    return sorted(found, key=lambda each: each.lineno)


def assigned_by(statement: Assignment) -> set[str]:
    """`x[0] = 1` counts for `x`."""
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    roots = (each.value if isinstance(each, ast.Subscript) else each for each in targets)
    return names_in(roots)


def value_of(statement: Assignment) -> ast.expr:
    value = statement.iter if isinstance(statement, ast.For) else statement.value
    return value or ast.Constant(None)


def feeding(function: Function, nodes: Iterable[ast.AST], line: int) -> list[Assignment]:
    """The assignments above a line that these nodes depend on, in order."""
    needed, found = names_in(nodes), []
    for statement in reversed(assignments(function)):
        if statement.lineno < line and assigned_by(statement) & needed:
            found.append(statement)
            needed |= names_in([value_of(statement)])
    return found[::-1]


def calls_in(nodes: Iterable[ast.AST]) -> list[ast.Call]:
    found = {each: None for node in nodes for each in ast.walk(node) if isinstance(each, ast.Call)}
    return sorted(found, key=lambda each: (each.lineno, each.col_offset))


def method_of(call: ast.Call) -> str:
    return call.func.attr if isinstance(call.func, ast.Attribute) else ""


def receiver_of(call: ast.Call) -> ast.expr:
    return call.func.value if isinstance(call.func, ast.Attribute) else call.func


def is_factory(file: PythonFile, call: ast.Call) -> bool:
    return bool(_FACTORY.fullmatch(file.dotted(call)))


def is_comparison(file: PythonFile, call: ast.Call) -> bool:
    return bool(_COMPARISON.search(file.dotted(call)))
