"""A clean pick can still use a name or a module that only trunk has."""

from dataclasses import dataclass

from pyflakes import checker, messages

from bot.git.objects import read_objects
from bot.git.patches import written_files
from bot.git.repository import Repository
from bot.history.python_source import parse
from bot.picking.imports import missing_imports

_MOST_NAMES = 50


@dataclass(frozen=True)
class UndefinedName:
    path: str
    line: int
    name: str
    added_by: str | None = None  # trunk's commit


def undefined_names(
    repository: Repository, result: str, target: str, source: str
) -> tuple[UndefinedName, ...]:
    """The names that are undefined in `result`, but in neither the target nor the source."""
    paths = [path for path in written_files(repository, target, result) if path.endswith(".py")]
    names = [f"{commit}:{path}" for path in paths for commit in (result, target, source)]
    contents = iter(read_objects(repository, names))
    found: list[tuple[str, int, str, str]] = []
    for path, picked, *others in zip(paths, contents, contents, contents, strict=True):
        if picked not in others and (undefined := _undefined(picked)):
            excused = {name for other in others for name in _undefined(other)}
            found += [(path, n, name, path) for name, n in undefined.items() if name not in excused]
        for each in missing_imports(repository, path, picked, others[0], result, source):
            found.append((path, *each))
    return tuple(
        UndefinedName(path, line, name, _added_by(repository, name, home, target, source))
        for path, line, name, home in found[:_MOST_NAMES]
    )


def _added_by(repository: Repository, name: str, home: str, target: str, source: str) -> str | None:
    """The commit that brought the name to the file that is its `home`, or else the file itself."""
    word = name.rpartition(".")[2]
    is_module = repository.read(target, home) is None
    search = "--diff-filter=A" if is_module else f"-S\\b{word}\\b"
    quiet = ("--format=%H", "--no-patch", "--no-show-signature", "--no-renames", "--pickaxe-regex")
    found = repository.run("log", *quiet, search, f"{target}..{source}", "--", home).text.split()
    return found[-1] if found else None


def _undefined(code: bytes | None) -> dict[str, int]:
    """Each undefined name, and the line of its first use. Code that doesn't parse has none."""
    try:
        reports = checker.Checker(parse(code), withDoctest=False).messages
    except RecursionError:
        return {}
    first_use: dict[str, int] = {}
    for report in sorted(reports, key=lambda each: each.lineno):
        if isinstance(report, messages.UndefinedName):
            first_use.setdefault(report.message_args[0], report.lineno)
    return first_use
