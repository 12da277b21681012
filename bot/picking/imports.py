"""What a picked file takes from the project's other modules, and the target does not have."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.git.objects import read_objects
from bot.git.repository import Repository
from bot.history.python_source import parse

_ROOTS = tuple(
    map(PurePosixPath, ("src", "python", "lib"))
)  # besides the folders above the importing file
_MOST_USES = 200
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class _Use:
    """A dotted name: a module, or something in one."""

    level: int  # of a relative import
    parts: tuple[str, ...]


def missing_imports(
    repository: Repository,
    path: str,
    picked: bytes | None,
    before: bytes | None,
    result: str,
    source: str,
) -> Iterator[tuple[int, str, str]]:
    """The line, the name, and the file that has it at `source`, for each use that the pick adds."""
    if picked == before or b"import" not in (picked or b""):
        return
    known = _uses(parse(before))
    added = [(use, line) for use, line in _uses(parse(picked)).items() if use not in known]
    told = set()
    for use, line in added[:_MOST_USES]:
        missing = _missing(repository, PurePosixPath(path), use, result, source)
        if missing and missing not in told:
            told.add(missing)
            yield line, *missing


def _missing(
    repository: Repository, importer: PurePosixPath, use: _Use, result: str, source: str
) -> tuple[str, str] | None:
    """Finds the longest part of the name that is a module at `source`, and compares the two."""
    folders = list(importer.parents)
    roots = folders[use.level - 1 : use.level] if use.level else [*folders[::-1], *_ROOTS]
    places = [
        (length, f"{PurePosixPath(root, *use.parts[:length])}{ending}".removeprefix("./"))
        for length in range(len(use.parts), -bool(use.level), -1)
        for root in roots
        for ending in ("/__init__.py", ".py")
    ]
    contents = iter(
        read_objects(repository, [f"{c}:{p}" for _, p in places for c in (source, result)])
    )
    files = list(zip(places, contents, contents, strict=True))
    (length, file), theirs, _ = next((e for e in files if e[1] is not None), ((0, ""), None, None))
    if theirs is None:
        return None  # not the project's own
    # The target may keep it as a package, or under another root.
    ours = next((each for (n, _), _, each in files if n == length and each is not None), None)
    if ours is None:
        return ".".join(use.parts[:length]), file
    name = use.parts[length] if length < len(use.parts) else ""
    defined = _defined(parse(ours)) if name and ours != theirs else {"*"}
    if defined & {name, "*", "__getattr__"} or b"<<<<<<<" in ours:
        return None
    return (".".join(use.parts[: length + 1]), file) if name in _defined(parse(theirs)) else None


def _uses(module: ast.Module) -> dict[_Use, int]:
    """Each import that is not guarded, and each attribute of one, with its first line."""
    uses: dict[_Use, int] = {}
    aliases: dict[str, _Use] = {}
    nodes = list(_unguarded(module))
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, prefix = getattr(node, "level", 0), getattr(node, "module", None)
            for each in node.names:
                use = _Use(level, tuple(filter(None, f"{prefix or ''}.{each.name}".split("."))))
                uses.setdefault(use, each.lineno)
                is_whole = each.asname or isinstance(node, ast.ImportFrom)
                bound = use if is_whole else _Use(0, use.parts[:1])
                aliases[each.asname or bound.parts[-1]] = bound
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            first, *rest = _dotted(node)
            if found := aliases.get(first):
                uses.setdefault(_Use(found.level, (*found.parts, *rest)), node.lineno)
    return uses


def _dotted(node: ast.expr) -> list[str]:
    names = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return [node.id if isinstance(node, ast.Name) else "", *reversed(names)]


def _unguarded(module: ast.Module) -> Iterator[ast.AST]:
    """Every node, less those in a `try` that expects an import to fail."""
    waiting: list[ast.AST] = [module]
    while waiting:
        yield (node := waiting.pop())
        handled = (ast.dump(each) for each in getattr(node, "handlers", ()))
        if not any("ImportError" in each or "ModuleNotFoundError" in each for each in handled):
            waiting += reversed(list(ast.iter_child_nodes(node)))


def _defined(module: ast.Module) -> set[str]:
    """The names at its top level, with `*` for a star import."""
    names = set()
    waiting: list[ast.AST] = [module]
    while waiting:
        node = waiting.pop()
        if isinstance(node, _SCOPES):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        else:
            waiting += ast.iter_child_nodes(node)
    return names
