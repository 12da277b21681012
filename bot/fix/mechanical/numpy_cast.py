"""Cast a tensor to float32 before NumPy gets it, since NumPy has no bfloat16 or float8."""

import ast
import re
from collections.abc import Iterator

from bot.fix.mechanical.dataflow import calls_in, method_of, receiver_of
from bot.fix.mechanical.edits import Edit, FailureSite, Remedy, append_to, quoted, replace_node
from bot.history.snapshot import PythonFile

_ERROR = re.compile(r"unsupported ScalarType (BFloat16|Float8\w+)|Unsupported dtype in DLTensor")
_KEEP_THE_TYPE = {"clone", "contiguous", "cpu", "detach", "flatten", "reshape", "squeeze"}


def cast_before_numpy(site: FailureSite) -> Iterator[Remedy]:
    if not (site.places and (error := _ERROR.search(site.failure.headline))):
        return
    place, dtype = site.places[-1], (error[1] or "bfloat16").lower()
    file, calls = place.file, calls_in(place.nodes)
    # A test's own values have one type. Other code may be given integers or float64 too.
    only = None if place is site.in_test and "[" not in site.failure.test else dtype
    casts = [_cast_receiver(file, call, only) for call in calls if method_of(call) == "numpy"]
    casts += [_cast(file, each, only, True) for each in _numpy_arguments(file, calls)]
    for chosen in [casts, *([each] for each in casts if casts[1:])] if casts else ():
        edits = [edit for each in chosen for edit in each]
        is_blind = only and not all(any(" if " in e.text for e in each) for each in chosen)
        caveat = " Any other type that passes there becomes float32 too." if is_blind else ""
        yield Remedy(f"Cast {dtype} to float32 before NumPy gets it.{caveat}", edits)


def _numpy_arguments(file: PythonFile, calls: list[ast.Call]) -> Iterator[ast.expr]:
    """Those that may be tensors."""

    def is_numpys(node: ast.expr) -> bool:
        return isinstance(node, ast.Call | ast.Attribute) and file.dotted(node).startswith("numpy.")

    for call in filter(is_numpys, calls):
        for argument in call.args:
            is_list = isinstance(argument, ast.List | ast.Tuple)
            for each in getattr(argument, "elts", ()) if is_list else [argument]:
                converts = any(method_of(e) == "numpy" or is_numpys(e) for e in calls_in([each]))
                has_names = any(isinstance(node, ast.Name) for node in ast.walk(each))
                if has_names and not (converts or is_numpys(each)):
                    yield each


def _cast_receiver(file: PythonFile, call: ast.Call, only: str | None) -> list[Edit]:
    core = receiver_of(call)
    while isinstance(core, ast.Call) and method_of(core) in _KEEP_THE_TYPE:
        core = receiver_of(core)
    if only and _can_repeat(core):
        return _cast(file, core, only, False)
    name = file.span(call.func)[1] - len("numpy")
    return [Edit(file.path, name, name, "float().")]


def _cast(file: PythonFile, node: ast.expr, only: str | None, is_argument: bool) -> list[Edit]:
    if not (only and _can_repeat(node)):
        return append_to(file, node, ".float()")
    value = file.text(node)
    dtype = f"getattr({value}, {quoted(file, 'dtype')}, None)" if is_argument else f"{value}.dtype"
    if file.imports.get("torch") == "torch":
        condition = f"{dtype} {'is' if is_argument else '=='} torch.{only}"
    else:
        condition = f"str({dtype}) == {quoted(file, f'torch.{only}')}"
    choice = f"{value}.float() if {condition} else {value}"
    return [replace_node(file, node, choice if is_argument else f"({choice})")]


def _can_repeat(node: ast.expr) -> bool:
    return isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and not calls_in([node])
