"""Drop the mark that expects a test to fail, now that it passes."""

import ast
import re
from collections.abc import Iterator, Sequence

from bot.fix.mechanical.dataflow import assigned_by, calls_in, names_in
from bot.fix.mechanical.edits import Edit, FailureSite, Node, Remedy, remove_item, remove_lines
from bot.history.snapshot import DefinedTest, PythonFile

_MARK = re.compile(r"(?i)(?:^|\.)(?:xfail|expected_?failure)\w*$")
_DESCRIPTION = "Drop the mark that expects the test to fail. Other hardware may still need it."


def drop_expected_failure(site: FailureSite) -> Iterator[Remedy]:
    """The narrowest mark first."""
    if not (test := site.test):
        return
    file = test.file
    edits = list(_on_parameters(test, site.failure.test.partition("[")[2][:-1]))
    for holder in filter(None, (test.function, test.owner)):
        edits += [remove_lines(file, e) for e in holder.decorator_list if _is_mark(file, e)]
    for statement in file.tree.body:
        if isinstance(statement, ast.Assign) and assigned_by(statement) == {"pytestmark"}:
            edits += _from_marks(file, statement.value, remove_lines(file, statement))
    yield from (Remedy(_DESCRIPTION, [edit]) for edit in edits)


def _is_mark(file: PythonFile, node: ast.expr) -> bool:
    return bool(_MARK.search(file.dotted(node)))


def _on_parameters(test: DefinedTest, case: str) -> Iterator[Edit]:
    file, decorators = test.file, test.function.decorator_list
    tables = (e for e in file.tree.body if isinstance(e, ast.Assign))
    named = [each.value for each in tables if assigned_by(each) & names_in(decorators)]
    cases = [e for e in calls_in([*decorators, *named]) if file.dotted(e) == "pytest.param"]
    for call in [each for each in cases if _is_case(each, case)] or cases if case else ():
        given: Sequence[Node] = [*call.args, *call.keywords]
        for marks in (each for each in call.keywords if each.arg == "marks" and given[1:]):
            yield from _from_marks(file, marks.value, remove_item(file, marks, given))


def _is_case(call: ast.Call, case: str) -> bool:
    shown = [each.value for each in call.keywords if each.arg == "id"] or call.args
    values = [str(each.value) for each in shown if isinstance(each, ast.Constant)]
    return bool(values) and all(f"-{value}-" in f"-{case}-" for value in values)


def _from_marks(file: PythonFile, marks: ast.expr, all_of_them: Edit) -> list[Edit]:
    """`marks` is one mark, or a list."""
    listed = marks.elts if isinstance(marks, ast.List | ast.Tuple) else [marks]
    found = (each for each in listed if _is_mark(file, each))
    return [remove_item(file, each, listed) if listed[1:] else all_of_them for each in found]
