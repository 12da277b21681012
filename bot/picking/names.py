"""A clean pick can still use a name that only trunk defines. pyflakes finds those."""

import ast
import warnings
from dataclasses import dataclass

from pyflakes import checker, messages

from bot.git.objects import read_objects
from bot.git.patches import written_files
from bot.git.repository import Repository


@dataclass(frozen=True)
class UndefinedName:
    path: str
    line: int
    name: str


def undefined_names(
    repository: Repository, result: str, target: str, source: str
) -> tuple[UndefinedName, ...]:
    """The names that are undefined in `result`, but in neither the target nor the source."""
    paths = [path for path in written_files(repository, target, result) if path.endswith(".py")]
    names = [f"{commit}:{path}" for path in paths for commit in (result, target, source)]
    contents = iter(read_objects(repository, names))
    found = []
    for path, picked, *others in zip(paths, contents, contents, contents, strict=True):
        if picked not in others and (undefined := _undefined(picked)):
            excused = {name for other in others for name in _undefined(other)}
            found += [
                UndefinedName(path, n, name) for name, n in undefined.items() if name not in excused
            ]
    return tuple(found)


def _undefined(code: bytes | None) -> dict[str, int]:
    """Each undefined name, and the line of its first use. Code that doesn't parse has none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            reports = checker.Checker(ast.parse(code or b""), withDoctest=False).messages
    except (SyntaxError, ValueError, RecursionError):
        return {}
    first_use: dict[str, int] = {}
    for report in sorted(reports, key=lambda each: each.lineno):
        if isinstance(report, messages.UndefinedName):
            first_use.setdefault(report.message_args[0], report.lineno)
    return first_use
