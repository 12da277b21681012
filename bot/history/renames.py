"""Follows files, and Python's test classes and functions, from one commit to another."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from pathlib import PurePosixPath

from bot.ci.renames import Definition, Renames
from bot.git.objects import read_objects
from bot.git.repository import Repository
from bot.history.python_source import parse

_MOST_FILES = 200
_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$")
_Bodies = dict[Definition, str]

# Strongest first. Each pairs a test that has gone with one that is new, if only one of each fits.
_LIKENESSES: tuple[Callable[[Definition, str], Hashable], ...] = (
    lambda test, body: (test[1], test[2], body),
    lambda test, body: (test[2], body),
    lambda test, body: (test[0], test[1], body),
    lambda test, body: body,
    lambda test, body: (test[0], test[2]),
    lambda test, body: (test[1], test[2]),
)


def renames_between(
    repository: Repository, here: str, there: str, tests: Collection[str] | None = None
) -> Renames:
    """From the names at `here` to those at `there`. Give `tests` if only those matter."""
    changes = list(_changes(repository, here, there))
    files = _moved(changes)
    words = None if tests is None else set(re.findall(r"[\w-]+", " ".join(tests)))
    wanted = [
        path for path, _ in changes if path and (words is None or PurePosixPath(path).stem in words)
    ]
    ours = _tests_in(repository, here, wanted)
    if not ours:
        return Renames(files)
    theirs = _tests_in(repository, there, [path for _, path in changes if path])
    staying = _tests_in(repository, here, {path for path, _ in changes if path} - set(wanted))

    def moved(test: Definition) -> Definition:
        return files.get(test[0], test[0]), test[1], test[2]

    gone = {test: body for test, body in ours.items() if moved(test) not in theirs}
    kept = set(map(moved, (*ours, *staying)))
    new = {test: body for test, body in theirs.items() if test not in kept}
    return Renames(files, dict(_pairs(gone, new, moved)))


def moved_files(repository: Repository, here: str, there: str) -> dict[str, str]:
    """From each renamed file's path at `here` to its path at `there`."""
    return _moved(_changes(repository, here, there))


def thinned_test_files(repository: Repository, before: str, after: str) -> tuple[str, ...]:
    """The files that have lost a test function, which no rename accounts for."""
    paths = [path for path, _ in _changes(repository, before, after) if path]
    renamed = renames_between(repository, before, after)
    left = _tests_in(repository, after, [renamed.files.get(path, path) for path in paths])
    lost = (
        test[0]
        for test in _tests_in(repository, before, paths)
        if test not in renamed.tests
        and (renamed.files.get(test[0], test[0]), *test[1:]) not in left
    )
    return tuple(dict.fromkeys(lost))


def count_tests(repository: Repository, sha: str) -> dict[str, int]:
    """How many test functions each of a commit's Python test files defines."""
    query = ("-c", "-z", "-I", "-E", r"^\s*(async )?def test", sha, "--", "*.py")
    listed = repository.run("grep", *query, env={"GIT_LITERAL_PATHSPECS": "0"}, allow=(0, 1))
    rows = (row.removeprefix(f"{sha}:").partition("\0") for row in listed.text.split("\n"))
    return {path: int(count) for path, _, count in rows if _TEST_FILE.search(path)}


def _changes(repository: Repository, here: str, there: str) -> Iterator[tuple[str, str]]:
    """Each changed file's two names, of which one is empty if that commit lacks it."""
    listed = repository.run("diff-tree", "-r", "-z", "-M", "--name-status", here, there)
    fields = iter(listed.text.split("\0"))
    while status := next(fields, ""):
        path = next(fields)
        other = next(fields) if status[0] == "R" else path
        yield "" if status == "A" else path, "" if status == "D" else other


def _moved(changes: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {ours: theirs for ours, theirs in changes if ours and theirs and ours != theirs}


def _pairs(
    gone: _Bodies, new: _Bodies, moved: Callable[[Definition], Definition]
) -> Iterator[tuple[Definition, Definition]]:
    for likeness in _LIKENESSES:
        alike: dict[Hashable, tuple[list[Definition], list[Definition]]]
        alike = defaultdict(lambda: ([], []))
        for test, body in gone.items():
            alike[likeness(moved(test), body)][0].append(test)
        for test, body in new.items():
            alike[likeness(test, body)][1].append(test)
        for ours, theirs in alike.values():
            if len(ours) == len(theirs) == 1:
                del gone[ours[0]], new[theirs[0]]
                yield ours[0], theirs[0]


def _tests_in(repository: Repository, sha: str, paths: Iterable[str]) -> _Bodies:
    paths = sorted(filter(_TEST_FILE.search, paths))[:_MOST_FILES]
    sources = read_objects(repository, [f"{sha}:{path}" for path in paths])
    return {
        (path, owner, function.name): "\n".join(map(ast.dump, function.body))
        for path, source in zip(paths, sources, strict=True)
        for owner, function in _functions(source or b"")
    }


def _functions(source: bytes) -> Iterator[tuple[str, ast.FunctionDef | ast.AsyncFunctionDef]]:
    for node in parse(source).body:
        owner, members = (node.name, node.body) if isinstance(node, ast.ClassDef) else ("", [node])
        for each in members:
            if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef) and each.name[:4] == "test":
                yield owner, each
