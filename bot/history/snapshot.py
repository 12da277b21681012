"""A tree's Python files, and where in them a test or a traceback's frame lies."""

import ast
import codecs
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from bot.git.repository import Repository
from bot.history.python_source import parse
from bot.logs.failure import Frame

Function = ast.FunctionDef | ast.AsyncFunctionDef

_INSTALLED = re.compile(r"(?:site|dist)-packages/|/lib/python\d")


@dataclass(frozen=True)
class PythonFile:
    path: str
    content: bytes

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.content)

    @cached_property
    def line_starts(self) -> list[int]:
        """The offset of each line, and of the end."""
        starts = [0, *accumulate(map(len, self.content.splitlines(keepends=True)))]
        starts[0] = len(codecs.BOM_UTF8) * self.content.startswith(codecs.BOM_UTF8)
        return starts

    @cached_property
    def imports(self) -> dict[str, str]:
        """What each imported name stands for."""
        names = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                for each in node.names:
                    top = each.name.partition(".")[0]
                    names[each.asname or top] = each.name if each.asname else top
            elif isinstance(node, ast.ImportFrom):
                origin = "." * node.level + (f"{node.module}." if node.module else "")
                names |= {each.asname or each.name: origin + each.name for each in node.names}
        return names

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
        start = self.line_starts[node.lineno - 1] + node.col_offset
        return start, self.line_starts[last_line(node) - 1] + (node.end_col_offset or 0)

    def text(self, node: ast.expr | ast.stmt) -> str:
        return self.content[slice(*self.span(node))].decode(errors="replace")

    def dotted(self, node: ast.expr) -> str:
        """What is named or called, through the imports: `np.ones(2)` gives `numpy.ones`."""
        first, dot, rest = ast.unparse(node.func if isinstance(node, ast.Call) else node).partition(
            "."
        )
        return self.imports.get(first, first) + dot + rest


@dataclass(frozen=True)
class Place:
    """A line of one of the project's files."""

    file: PythonFile
    line: int

    @property
    def function(self) -> Function | None:
        functions = [each for each in self._around if isinstance(each, Function)]
        return functions[-1] if functions else None

    @property
    def nodes(self) -> list[ast.AST]:
        """All that the line's statement holds, less any statements within it."""
        own = (child for each in self._around[-1:] for child in ast.iter_child_nodes(each))
        blocks = ast.stmt | ast.ExceptHandler | ast.match_case
        return [node for each in own if not isinstance(each, blocks) for node in ast.walk(each)]

    @cached_property
    def _around(self) -> list[ast.stmt]:
        """Outermost first."""
        statements = (each for each in ast.walk(self.file.tree) if isinstance(each, ast.stmt))
        return [each for each in statements if each.lineno <= self.line <= last_line(each)]


@dataclass(frozen=True)
class DefinedTest:
    """Where a test is written."""

    file: PythonFile
    function: Function
    owner: ast.ClassDef | None

    @property
    def first_line(self) -> int:
        return min(each.lineno for each in (self.function, *self.function.decorator_list))


@dataclass(frozen=True)
class Snapshot:
    repository: Repository
    tree: str  # or a commit
    _files: dict[str, PythonFile] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def paths(self) -> frozenset[str]:
        """Of ordinary files, and not of links or submodules."""
        listed = self.repository.run("ls-tree", "-r", "-z", "--full-tree", self.tree).text
        return frozenset(e.partition("\t")[2] for e in listed.split("\0") if e.startswith("100"))

    def file(self, path: str) -> PythonFile:
        if path not in self._files:
            self._files[path] = PythonFile(path, self.repository.read(self.tree, path) or b"")
        return self._files[path]

    def path_of(self, logged: str) -> str | None:
        """A log names a file from wherever the tests started, or from another checkout's root."""
        if _INSTALLED.search(logged):
            return None
        parts = [part for part in posixpath.normpath(logged).split("/") if part not in ("", "..")]
        tails = ["/".join(parts[cut:]) for cut in range(len(parts))]
        if not tails or tails[0] in self.paths:
            return next(iter(tails), None)
        if logged.startswith("/"):
            return next((tail for tail in tails if tail in self.paths), None)
        deeper = [path for path in self.paths if path.endswith(f"/{tails[0]}")]
        return deeper[0] if len(deeper) == 1 else None

    def places(self, frames: Iterable[Frame]) -> list[Place]:
        """Those of the frames that lie in the project."""
        found = ((self.path_of(frame.file), frame.line) for frame in frames)
        return [Place(self.file(path), line) for path, line in found if path]

    def test(self, test_id: str) -> DefinedTest | None:
        """By pytest's id. PyTorch adds a device and a type to the names that are written."""
        logged, *names = test_id.partition("[")[0].split("::")
        if not (names and (path := self.path_of(logged))):
            return None
        owner_name, file = "".join(names[-2:-1]), self.file(path)
        fitting = [
            DefinedTest(file, function, owner)
            for owner, function in _functions(file.tree, None)
            if f"{names[-1]}_".startswith(f"{function.name}_") and bool(owner) == bool(owner_name)
        ]

        def closeness(each: DefinedTest) -> tuple[int, bool, bool, int]:
            name = each.owner.name if each.owner else ""
            own = len(each.function.name), name == owner_name, owner_name.startswith(name)
            return *own, each.first_line

        return max(fitting, key=closeness, default=None)


def last_line(node: ast.expr | ast.stmt | ast.keyword) -> int:
    return node.end_lineno or node.lineno


def _functions(
    node: ast.AST, owner: ast.ClassDef | None
) -> Iterator[tuple[ast.ClassDef | None, Function]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield owner, child
        elif isinstance(child, ast.stmt):
            yield from _functions(child, child if isinstance(child, ast.ClassDef) else owner)
