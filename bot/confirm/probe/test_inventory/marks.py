"""What a test's decorators say, as far as the source shows it."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from .sketches import Function, called
from .source import ParsedModule

_GIVES_ARGUMENTS = re.compile(r"(?i)param|expand|patch|given|data|unpack")
_ONLY_ON = re.compile(r"only(CPU|CUDA|XPU|MPS|HPU)")


def marks_of(
    module: ParsedModule, owners: Sequence[ast.ClassDef], test: Function
) -> list[ast.expr]:
    """Its own, its classes' and its module's. One that the module has named is given in full."""
    marks = [*test.decorator_list, *(mark for each in owners for mark in each.decorator_list)]
    for block in (module.body, *(each.body for each in owners)):
        marks += [m for v in assigned(block, "pytestmark") for m in getattr(v, "elts", [v])]
    return [module.aliases.get(getattr(mark, "id", ""), mark) for mark in marks]


def plain_skip(module: ParsedModule, marks: Sequence[ast.expr], test: Function) -> str | None:
    """The reason, if it is skipped on every machine. A condition can't be judged."""
    reasons = (reason_of(mark) for mark in marks if called(mark) == "skip")
    return next(reasons, module.skips.get(test.lineno, module.skip))


def device_skip(test: Function, device: str) -> str | None:
    """PyTorch's decorator that keeps it off this device. They act only as the test runs."""
    for mark in test.decorator_list:
        name, skip = called(mark), f"skip{device}"
        only = _ONLY_ON.fullmatch(name)
        always = name.lower() == skip or (name.lower() == f"{skip}if" and _condition(mark) is True)
        if always or (only and only[1].lower() != device):
            return reason_of(mark) or f"@{name}"
    return None


def lacks_its_device(test: Function) -> bool:
    """Whether a TestCase's method takes a `device` that no decorator gives it."""
    names = [each.arg for each in test.args.args]
    is_needed = "device" in names[: len(names) - len(test.args.defaults)]
    return is_needed and not any(_GIVES_ARGUMENTS.search(called(e)) for e in test.decorator_list)


def expects_failure(mark: ast.expr) -> bool:
    return called(mark).startswith(("xfail", "expectedFailure")) and _condition(mark) is not False


def reason_of(mark: ast.expr) -> str:
    named = [each.value for each in getattr(mark, "keywords", ()) if each.arg == "reason"]
    given = (getattr(each, "value", None) for each in (*named, *getattr(mark, "args", ())))
    return next((each[:200] for each in given if isinstance(each, str)), "")


def assigned(block: Sequence[ast.AST], name: str) -> list[ast.expr]:
    return [n.value for n in block if isinstance(n, ast.Assign) and name in map(called, n.targets)]


def _condition(mark: ast.expr) -> object:
    return next((getattr(each, "value", None) for each in getattr(mark, "args", ())), None)
