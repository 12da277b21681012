"""Create a tensor on the device of the model or the tensor that it meets."""

import ast
import re
from collections.abc import Iterator, Sequence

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
    for device in dict.fromkeys(_devices(site, place, calls)):
        if later.isdisjoint(names_in([ast.parse(device)])):
            edits = [edit for each in strays for edit in _created_on(file, each, device)]
        else:  # it is not known yet where the inputs are made
            inputs = (each for each in arguments if _strays(place, [each]))
            edits = [edit for each in inputs for edit in append_to(file, each, f".to({device})")]
        if edits:
            yield Remedy(f"Put the test's inputs on `{device}`.", edits)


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
    local = {name for each in dataflow.assignments(function) for name in assigned_by(each)}
    local |= set(dataflow.parameters_of(function))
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
    yield from filter(_DEVICE_NAME.fullmatch, [*file.imports, *_globals(file)])
    for inner in site.places[::-1]:
        yield from _from_module(file, inner)
    called = {ast.unparse(call.func) for call in calls}
    yield from (
        f"{n}.device" for n in sorted(names_in(place.nodes) & local - inputs - called - {"self"})
    )


def _named_in(file: PythonFile, function: Function, line: int) -> Iterator[str]:
    for call in (each for each in calls_in(function.body) if each.lineno <= line):
        if method_of(call) == "cuda":
            yield quoted(file, "cuda")
        named = (each.value for each in call.keywords if each.arg == "device")
        for each in filter(None, (*named, _moved_to(call))):
            yield ast.unparse(each) if each.lineno != each.end_lineno else file.text(each)


def _from_module(test_file: PythonFile, place: Place) -> Iterator[str]:
    """A module's constant that names a device, or its own tensor on the line that failed."""
    dotted = "." + place.file.path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    aliases = [f"{a}." for a, module in test_file.imports.items() if dotted.endswith(f".{module}")]
    own = _globals(place.file)
    for prefix in [""] if place.file is test_file else aliases[:1]:
        yield from (prefix + name for name in own if _DEVICE_NAME.fullmatch(name))
        called = {ast.unparse(call.func) for call in calls_in(place.nodes)}
        for name in (each for each in own if each in names_in(place.nodes)):
            whole = prefix + name
            yield f"next({whole}.parameters()).device" if name in called else f"{whole}.device"


def _globals(file: PythonFile) -> list[str]:
    statements = (each for each in file.tree.body if isinstance(each, ast.Assign | ast.AnnAssign))
    return [name for each in statements for name in sorted(assigned_by(each))]
