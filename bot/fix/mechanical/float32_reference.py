"""Compute a half-precision test's reference in float32 on the CPU. Its tolerances stay."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence

from bot.fix.mechanical import dataflow
from bot.fix.mechanical.dataflow import Assignment, assigned_by, calls_in, names_in, value_of
from bot.fix.mechanical.edits import Edit, FailureSite, Remedy, append_to, quoted, replace_node
from bot.history.snapshot import Place, PythonFile

_HALF = re.compile(r"float16|\bhalf\b|fp16|bf16")
_PRECISE = re.compile(r"\.(?:float|double)\(\)|float32|float64")
_REFERENCE = re.compile(
    r"(?i)(?<![a-z])(?:ref|reference|expect|expected|want|golden|naive)(?![a-z])"
)
_NOT_FLOATS = re.compile(
    r"randint|randperm|torch\.(?:u?int\d*|long|bool)\b|\.(?:long|int|bool)\(\)"
)
_LIBRARIES = ("torch", "numpy", "math")
_METADATA = ("shape", "size", "device", "ndim", "dim", "numel")


def compute_reference_in_float32(site: FailureSite) -> Iterator[Remedy]:
    place = site.in_test
    if not (place and _HALF.search(f"{site.failure.test} {place.file.content!r}")):
        return
    for call in calls_in(place.nodes):
        sides = dataflow.is_comparison(place.file, call) and _sides(place, call)
        if sides and (edits := _in_float32(place, *sides)):
            yield Remedy("Compute the test's reference in float32 on the CPU.", edits)


def _sides(place: Place, call: ast.Call) -> tuple[ast.expr, ast.expr] | None:
    """What is tested, and its reference. To mistake the two would stop testing half precision."""
    named = (each.value for each in call.keywords if each.arg in ("actual", "expected"))
    sides = [*call.args[:2], *named][:2]
    if dataflow.method_of(call) == "allclose" and len(sides) == 1:
        sides.insert(0, dataflow.receiver_of(call))
    if len(sides) < 2:
        return None

    def is_named_so(side: ast.expr) -> bool:
        return bool(
            _REFERENCE.search(ast.unparse(side.func if isinstance(side, ast.Call) else side))
        )

    def is_plain(side: ast.expr) -> bool:
        """Whether it comes from the libraries alone, apart from the inputs that both share."""
        other = sides[side is sides[0]]
        own = [side, *map(value_of, _own_statements(place, side, other))]
        return all(_is_a_librarys(place.file, each) for each in calls_in(own))

    for clue in (is_plain, is_named_so):
        if len(found := [each for each in sides if clue(each)]) == 1:
            actual = sides[found[0] is sides[0]]
            return None if is_named_so(actual) else (actual, found[0])
    return None


def _is_a_librarys(file: PythonFile, call: ast.Call) -> bool:
    root = dataflow.receiver_of(call)
    while isinstance(root, ast.Attribute):
        root = root.value
    if not isinstance(root, ast.Name):
        return True
    if root.id in file.imports:
        name = file.dotted(call)
        return name.partition(".")[0] in _LIBRARIES and not name.startswith("torch.ops.")
    return hasattr(builtins, root.id) or (root is not call.func and root.id != "self")


def _own_statements(place: Place, side: ast.expr, other: ast.expr) -> list[Assignment]:
    assert place.function
    theirs = dataflow.feeding(place.function, [other], place.line)
    return [e for e in dataflow.feeding(place.function, [side], place.line) if e not in theirs]


def _in_float32(place: Place, actual: ast.expr, reference: ast.expr) -> list[Edit]:
    file, own = place.file, _own_statements(place, reference, actual)
    expressions = [*map(value_of, own), reference]
    inputs = _inputs(
        place, actual, names_in(expressions) - {n for e in own for n in assigned_by(e)}
    )
    floats = [name for name, is_float in inputs.items() if is_float]
    is_precise = any(_PRECISE.search(ast.unparse(each)) for each in expressions)
    if not floats or is_precise:
        return []
    edits = [edit for each in expressions for edit in _upcasts(file, each, inputs)]
    result = _result(place, reference, own)
    back = append_to(file, result, f".to({floats[0]}.device, {floats[0]}.dtype)")
    return [*back[:-1], *edits, back[-1]]


def _result(place: Place, reference: ast.expr, own: Sequence[Assignment]) -> ast.expr:
    """Where the reference is complete, and can be rounded to the type that is tested."""
    assert place.function
    last = own[-1] if own else None
    if isinstance(last, ast.Assign) and last in place.function.body:
        return last.value if ast.unparse(last.targets[0]) == ast.unparse(reference) else reference
    return reference


def _inputs(place: Place, actual: ast.expr, names: set[str]) -> dict[str, bool]:
    """Those of the names that are tensors, each with whether it holds floats."""
    assert place.function
    function, tensors = place.function, dict[str, bool]()
    marks = " ".join(map(ast.unparse, function.decorator_list))
    for name in dataflow.parameters_of(function):  # a fixture's value, unless it is a parameter
        if name not in ("self", "device", "dtype") and not re.search(rf"\b{name}\b", marks):
            tensors[name] = True
    for statement in dataflow.feeding(function, [actual], place.line):
        value = value_of(statement)
        is_made = any(_makes_tensor(place.file, call) for call in calls_in([value]))
        sources = [tensors[each.id] for each in _values(value) if each.id in tensors]
        if is_made or sources:
            is_float = not _NOT_FLOATS.search(ast.unparse(value)) and not isinstance(
                value, ast.Compare
            )
            is_float = bool(_HALF.search(ast.unparse(value))) or (
                is_float and (is_made or any(sources))
            )
            tensors |= dict.fromkeys(assigned_by(statement), is_float)
    return {name: is_float for name, is_float in tensors.items() if name in names}


def _makes_tensor(file: PythonFile, call: ast.Call) -> bool:
    name = file.dotted(call)
    return dataflow.is_factory(file, call) or name.endswith(("_like", "make_tensor", "from_numpy"))


def _values(node: ast.AST) -> Iterator[ast.Name]:
    """The names whose values are used, and not only their shape, device or type."""
    if isinstance(node, ast.Name):
        yield node
    elif not (isinstance(node, ast.Attribute) and node.attr in (*_METADATA, "dtype")):
        for child in ast.iter_child_nodes(node):
            yield from _values(child)


def _upcasts(file: PythonFile, expression: ast.expr, inputs: dict[str, bool]) -> Iterator[Edit]:
    """Its inputs, and the type and device of any tensor that it makes, such as a running total."""
    settings: Sequence[ast.keyword] = [
        each
        for call in calls_in([expression])
        for each in call.keywords
        if each.arg == "device"
        or (each.arg == "dtype" and not _NOT_FLOATS.search(ast.unparse(each)))
    ]
    for each in settings:
        yield replace_node(
            file, each.value, "torch.float32" if each.arg == "dtype" else quoted(file, "cpu")
        )
    for name in (each for each in _values(expression) if each.id in inputs):
        yield from append_to(file, name, ".cpu().float()" if inputs[name.id] else ".cpu()")
