"""A test's code in brief, by which to know it under another name."""

from __future__ import annotations

import ast
import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Union

from .model import Sketch

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
_GIVES_CASES = re.compile(r"(?i)param|dtypes|^ops$|^given$|^data$")
_OPERATORS = (ast.operator, ast.cmpop, ast.boolop, ast.Not, ast.Invert)


def called(node: ast.AST) -> str:
    """The last part of the name that is called, or that decorates."""
    target = node.func if isinstance(node, ast.Call) else node
    return str(getattr(target, "attr", None) or getattr(target, "id", ""))


def summarise(function: Function) -> tuple[str, Sketch]:
    """A digest of its body, and its sketch. A body that names nothing has no digest."""
    body = list(_nodes(function.body[bool(ast.get_docstring(function)) :]))
    cases = [each for each in function.decorator_list if _GIVES_CASES.search(called(each))]
    local = {each.arg for each in function.args.args}
    local |= {n.id for n in body if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    actions = {called(node) for node in body if isinstance(node, ast.Call)}
    actions |= {type(node).__name__ for node in body if isinstance(node, _OPERATORS)}
    labels = [_label(node) for node in body]
    names = {*labels, *map(_label, _nodes(a for c in cases for a in getattr(c, "args", ())))}
    values = {name for name in names if not name.startswith("<")} - local - actions
    checks = sum(
        isinstance(node, ast.Assert)
        or (isinstance(node, ast.Call) and called(node).startswith(("assert", "raises")))
        for node in body
    )
    repeats = bool(cases) or "<For>" in labels
    says_something = any(
        isinstance(n, ast.Attribute) or (isinstance(n, ast.Name) and n.id not in local)
        for n in body
    )
    numbered = {name: n for n, name in enumerate(dict.fromkeys(labels)) if name in local}
    shape = ascii([numbered.get(each, each) for each in labels])  # whatever its variables' names
    digest = hashlib.sha256(shape.encode()).hexdigest()[:12] if says_something else ""
    return digest, Sketch(_hashed(actions), _hashed(values), checks, repeats)


def _nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Depth first, less the messages of assertions."""
    stack = list(roots)
    while stack:
        yield (node := stack.pop())
        if isinstance(node, ast.Assert):
            stack.append(node.test)
        elif not (isinstance(node, (ast.Name, ast.Constant)) or _is_negative(node)):
            stack += ast.iter_child_nodes(node)


def _label(node: ast.AST) -> str:
    if isinstance(node, ast.Constant):
        return hex(node.value) if type(node.value) is int else ascii(node.value)
    if isinstance(node, ast.UnaryOp) and _is_negative(node):
        return f"-{_label(node.operand)}"
    if isinstance(node, ast.keyword):
        return f"<{node.arg}=>"
    return (not isinstance(node, ast.Call) and called(node)) or f"<{type(node).__name__}>"


def _is_negative(node: ast.AST) -> bool:
    return isinstance(getattr(node, "op", None), ast.USub) and isinstance(
        getattr(node, "operand", None), ast.Constant
    )


def _hashed(terms: Iterable[str]) -> str:
    return " ".join(sorted({f"{zlib.crc32(term.encode()) % 16**4:x}" for term in terms}))
