"""Drop the mark that expects a test to fail, now that it passes."""

import ast
import re
from collections.abc import Iterator, Sequence

from bot.fix.mechanical.dataflow import assigned_by
from bot.fix.mechanical.edits import Edit, FailureSite, Node, Remedy, remove_item, remove_lines
from bot.fix.mechanical.parameters import rows_for
from bot.history.snapshot import DefinedTest, PythonFile

_MARK = re.compile(r"(?i)(?:^|\.)(?:xfail|expected_?failure)\w*$")
_DESCRIPTION = "Drop the mark that expects the test to fail. Other hardware may still need it."


def drop_expected_failure(site: FailureSite) -> Iterator[Remedy]:
    """The narrowest mark first."""
    if not (test := site.test):
        return
    file = test.file
    edits = list(_on_parameters(test, site.failure.test))
    for holder in filter(None, (test.function, test.owner)):
        edits += [remove_lines(file, e) for e in holder.decorator_list if _is_mark(file, e)]
    for statement in file.tree.body:
        if isinstance(statement, ast.Assign) and assigned_by(statement) == {"pytestmark"}:
            edits += _from_marks(file, statement.value, remove_lines(file, statement))
    yield from (Remedy(_DESCRIPTION, [edit]) for edit in edits)


def _is_mark(file: PythonFile, node: ast.expr) -> bool:
    return bool(_MARK.search(file.dotted(node)))


def _on_parameters(test: DefinedTest, test_id: str) -> Iterator[Edit]:
    for row in rows_for(test, test_id):
        if row.marks and isinstance(row.node, ast.Call):
            given: Sequence[Node] = [*row.node.args, *row.node.keywords]
            yield from _from_marks(
                test.file, row.marks.value, remove_item(test.file, row.marks, given)
            )


def _from_marks(file: PythonFile, marks: ast.expr, all_of_them: Edit) -> list[Edit]:
    """`marks` is one mark, or a list."""
    listed = marks.elts if isinstance(marks, ast.List | ast.Tuple) else [marks]
    found = (each for each in listed if _is_mark(file, each))
    return [remove_item(file, each, listed) if listed[1:] else all_of_them for each in found]
