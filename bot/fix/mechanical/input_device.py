"""Create a tensor on the device of the model or the tensor that it meets."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from bot.fix.mechanical import dataflow
from bot.fix.mechanical.dataflow import assigned_by, calls_in, method_of, names_in, receiver_of
from bot.fix.mechanical.edits import Edit, FailureSite, Remedy, add_argument, append_to, quoted
from bot.history.snapshot import Function, Place, PythonFile

_TAKES_NO_DEVICE = re.compile(r"torch\.(?:from_numpy|\w*Tensor)")
_DEVICE_NAME = re.compile(r"(?i)_?(?:torch_|test_)?dev(?:ice)?")
_A_TYPE = re.compile(r"dtype|torch\.(?:b?float|half|double|u?int|long|bool|complex)")


def create_on_device(site: FailureSite) -> Iterator[Remedy]:
    """The code's own stray tensor comes first: to move the test's inputs would hide it."""
    if site.places and site.places[-1] is not site.in_test:
        yield from _in_the_code(site.places[-1])
    if site.in_test:
        yield from _in_the_test(site, site.in_test)


def _in_the_code(place: Place) -> Iterator[Remedy]:
    if not (place.function and (strays := _strays(place, place.nodes))):
        return
    sources = dataflow.feeding(place.function, place.nodes, place.line)
    direct, indirect = names_in(place.nodes), names_in(map(dataflow.value_of, sources))
    given = [
        e for e in dataflow.parameters_of(place.function) if e in (direct | indirect) - {"self"}
    ]
    for name in sorted(given, key=lambda each: each not in direct)[:2]:
        edits = [
            edit for each in strays for edit in _created_on(place.file, each, f"{name}.device")
        ]
        yield Remedy(f"Create the tensor in `{place.function.name}` on `{name}`'s device.", edits)


def _in_the_test(site: FailureSite, place: Place) -> Iterator[Remedy]:
    file, function = place.file, place.function
    assert function
    calls = [
        call
        for call in calls_in(place.nodes)
        if not (dataflow.is_comparison(file, call) or _makes_tensor(file, call))
    ]
    arguments = [e for call in calls for e in (*call.args, *(k.value for k in call.keywords))]
    if not (strays := _strays(place, arguments) or _strays(place, place.nodes)):
        return
    first = min(each.lineno for each in strays)
    later = {n for e in dataflow.assignments(function) if e.lineno >= first for n in assigned_by(e)}
    constants, bound = _constants(site, file), _locals(function)
    for device in dict.fromkeys(_devices(site, place, calls)):
        if later.isdisjoint(names := names_in([ast.parse(device)])):
            edits = [edit for each in strays for edit in _created_on(file, each, device)]
        else:  # it is not known yet where the inputs are made
            inputs = (each for each in arguments if _strays(place, [each]))
            edits = [edit for each in inputs for edit in append_to(file, each, f".to({device})")]
        imports = filter(None, (constants.get(name) for name in sorted(names - bound)))
        if edits:
            yield Remedy(f"Put the test's inputs on `{device}`.", [*imports, *edits])


def _strays(place: Place, nodes: Sequence[ast.AST]) -> list[ast.Call]:
    """The tensors behind these nodes that are made with no device, and never moved."""
    assert place.function
    sources = dataflow.feeding(place.function, nodes, place.line)
    calls = calls_in([*nodes, *map(dataflow.value_of, sources)])
    moved = [
        receiver_of(each) for each in calls if method_of(each) in ("cpu", "cuda") or _moved_to(each)
    ]
    moved += (dataflow.value_of(each) for each in sources if assigned_by(each) & _roots(moved))
    return [
        call
        for call in calls
        if _makes_tensor(place.file, call) and call not in calls_in(moved)
        if not any(each.arg in ("device", None) for each in call.keywords)
    ]


def _roots(nodes: Sequence[ast.expr]) -> set[str]:
    return {each.id for each in nodes if isinstance(each, ast.Name)}


def _makes_tensor(file: PythonFile, call: ast.Call) -> bool:
    return dataflow.is_factory(file, call) or bool(_TAKES_NO_DEVICE.fullmatch(file.dotted(call)))


def _created_on(file: PythonFile, call: ast.Call, device: str) -> list[Edit]:
    if dataflow.is_factory(file, call):
        return [add_argument(file, call, f"device={device}")]
    return append_to(file, call, f".to({device})")


def _moved_to(call: ast.Call) -> ast.expr | None:
    named = [each.value for each in call.keywords if each.arg == "device"]
    devices = (each for each in (*named, *call.args[:1]) if not _A_TYPE.search(ast.unparse(each)))
    return next(devices, None) if method_of(call) == "to" else None


def _devices(site: FailureSite, place: Place, calls: Sequence[ast.Call]) -> Iterator[str]:
    """Expressions for the model's device. None is made up: CI may run the test on others too."""
    file, function = place.file, place.function
    assert function
    yield from filter(_DEVICE_NAME.fullmatch, dataflow.parameters_of(function))
    yield from (each for each in _named_in(file, function, place.line) if each[1:-1] != "cpu")
    local = _locals(function)
    inputs = {
        n
        for e in dataflow.assignments(function)
        if _strays(place, [dataflow.value_of(e)])
        for n in assigned_by(e)
    }
    for call in calls:
        owner = receiver_of(call)
        model = call.func if ast.unparse(owner) == "self" or not method_of(call) else owner
        if (
            not calls_in([model])
            and names_in([model]) <= local - inputs
            and (call.args or call.keywords)
        ):
            yield f"next({file.text(model)}.parameters()).device"
    yield from filter(_DEVICE_NAME.fullmatch, file.imports)
    yield from _from_constants(site, _constants(site, file))
    called = {ast.unparse(call.func) for call in calls}
    yield from (
        f"{n}.device" for n in sorted(names_in(place.nodes) & local - inputs - called - {"self"})
    )


def _locals(function: Function) -> set[str]:
    assigned = (name for each in dataflow.assignments(function) for name in assigned_by(each))
    return {*assigned, *dataflow.parameters_of(function)}


def _named_in(file: PythonFile, function: Function, line: int) -> Iterator[str]:
    for call in (each for each in calls_in(function.body) if each.lineno <= line):
        if method_of(call) == "cuda":
            yield quoted(file, "cuda")
        named = (each.value for each in call.keywords if each.arg == "device")
        for each in filter(None, (*named, _moved_to(call))):
            yield ast.unparse(each) if each.lineno != each.end_lineno else file.text(each)


def _constants(site: FailureSite, file: PythonFile) -> dict[str, Edit | None]:
    """Those of the test's module and of the project's that it imports, as the test would spell
    them. Each has the edit that imports it, if it takes one."""
    found: dict[str, Edit | None] = dict.fromkeys(_globals(file))
    for statement in (e for e in file.tree.body if isinstance(e, ast.Import | ast.ImportFrom)):
        origin = getattr(statement, "module", None)
        for each in statement.names:
            names = _globals_of(site, ".".join(filter(None, (origin, each.name))))
            found |= dict.fromkeys(f"{each.asname or each.name}.{name}" for name in names)
        last = statement.names[-1]
        end = file.line_starts[(last.end_lineno or last.lineno) - 1] + (last.end_col_offset or 0)
        for name in _globals_of(site, origin) if origin else ():
            is_there = name in file.imports or last.name == "*"
            found.setdefault(name, None if is_there else Edit(file.path, end, end, f", {name}"))
    return found


def _globals_of(site: FailureSite, module: str) -> list[str]:
    paths = (site.snapshot.path_of(module.replace(".", "/") + e) for e in (".py", "/__init__.py"))
    return next((_globals(site.snapshot.file(path)) for path in paths if path), [])


def _from_constants(site: FailureSite, constants: Iterable[str]) -> Iterator[str]:
    """One that names a device, or a model or a tensor that the traceback's lines use."""
    nodes = [node for place in site.places for node in place.nodes]
    called = {ast.unparse(call.func).rpartition(".")[2] for call in calls_in(nodes)}
    used = names_in(nodes) | {each.attr for each in nodes if isinstance(each, ast.Attribute)}
    names = {each: each.rpartition(".")[2] for each in constants}
    yield from (each for each, name in names.items() if _DEVICE_NAME.fullmatch(name))
    for each, name in names.items():
        if name in used and not _DEVICE_NAME.fullmatch(name):
            yield f"next({each}.parameters()).device" if name in called else f"{each}.device"


def _globals(file: PythonFile) -> list[str]:
    statements = (each for each in file.tree.body if isinstance(each, ast.Assign | ast.AnnAssign))
    return [name for each in statements for name in sorted(assigned_by(each))]
