"""The Python tests that a change adds or edits."""

import ast
import re
from collections.abc import Iterator

from bot.git.patches import written_files
from bot.git.repository import Repository
from bot.history.python_source import parse

_TEST_FILE = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py")
# PyTorch renames such a file's tests as it imports them.
_RENAMING = re.compile(rb"\binstantiate_(?:device_type|parametrized)_tests\(")


def changed_tests(repository: Repository, base: str, head: str) -> list[str]:
    """pytest's ids. A file stands for its tests where the source can't tell which are affected."""
    found = []
    for path in filter(_TEST_FILE.fullmatch, written_files(repository, base, head)):
        new = repository.read(head, path) or b""
        before, after = _tests(repository.read(base, path) or b""), _tests(new)
        edited = [f"{path}::{name}" for name in after if after[name] != before.get(name)]
        found += edited if edited and not _RENAMING.search(new) else [path]
    return found


def _tests(source: bytes) -> dict[str, str]:
    return dict(_within(parse(source).body, ""))


def _within(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _within(node.body, f"{prefix}{node.name}::")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[:4] == "test":
            yield prefix + node.name, ast.dump(node)
