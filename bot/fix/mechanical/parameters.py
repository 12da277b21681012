"""The rows of `pytest.mark.parametrize` that a test's id may stand for."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from bot.fix.mechanical.dataflow import assigned_by
from bot.fix.mechanical.edits import Edit, add_argument, replace_node
from bot.history.snapshot import DefinedTest, PythonFile


@dataclass(frozen=True)
class Row:
    node: ast.expr
    values: list[ast.expr]
    id: str  # as pytest would make it

    @property
    def marks(self) -> ast.keyword | None:
        return next((e for e in getattr(self.node, "keywords", ()) if e.arg == "marks"), None)


def rows_for(test: DefinedTest, test_id: str) -> list[Row]:
    """Those that fit the id. If none does, as with ids of the project's own, then all."""
    case = test_id.partition("[")[2][:-1]
    rows = [row for each in test.function.decorator_list for row in _rows(test.file, each)]
    return [row for row in rows if f"-{row.id}-" in f"-{case}-"] or rows if case else []


def marked_cases(test: DefinedTest, test_id: str, mark: str) -> Iterator[Edit]:
    """For each row that has no marks, an edit that gives it this one."""
    file = test.file
    for row in (each for each in rows_for(test, test_id) if not each.marks):
        if isinstance(row.node, ast.Call) and _is_param(file, row.node):
            yield add_argument(file, row.node, f"marks={mark}")
        else:
            values = ", ".join(map(file.text, row.values))
            yield replace_node(file, row.node, f"pytest.param({values}, marks={mark})")


def _rows(file: PythonFile, mark: ast.expr) -> Iterator[Row]:
    if not (isinstance(mark, ast.Call) and file.dotted(mark) == "pytest.mark.parametrize"):
        return
    if len(mark.args) < 2:
        return
    spelt = (each.value for each in ast.walk(mark.args[0]) if isinstance(each, ast.Constant))
    names = ",".join(map(str, spelt)).replace(",", " ").split()
    for place, node in enumerate(getattr(_table(file, mark.args[1]), "elts", ())):
        is_param = _is_param(file, node)
        values = node.args if is_param else getattr(node, "elts", []) if names[1:] else [node]
        parts = (
            str(value.value) if isinstance(value, ast.Constant) else f"{name}{place}"
            for name, value in zip(names, values, strict=False)
        )
        given = [e.value for e in node.keywords if e.arg == "id"] if is_param else []
        if values:
            yield Row(
                node, values, str(getattr(given[0], "value", "")) if given else "-".join(parts)
            )


def _table(file: PythonFile, node: ast.expr) -> ast.expr:
    """The list itself, where a constant of the module names it."""
    constants = (each for each in file.tree.body if isinstance(each, ast.Assign))
    return next(
        (each.value for each in constants if assigned_by(each) == {ast.unparse(node)}), node
    )


def _is_param(file: PythonFile, node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and file.dotted(node) == "pytest.param"
