"""Which test files a change affects. Sources are only read here, never imported."""

import configparser
import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from bot.audit.imports import imported_by, names_of
from bot.git.objects import read_objects
from bot.git.repository import Repository

MOST_FILES = 200

_TEST_FILES = ("test*.py", "*_test.py")  # unittest's and pytest's; the inventory knows which count
_TEST_FOLDERS = {"test", "tests", "testing"}
_SETTINGS = re.compile(r"\.?pytest\.(ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg")
_QUOTED_FILE = re.compile(rb"""["'/]([\w.-]+\.\w+)["']""")


@dataclass(frozen=True)
class Scope:
    files: tuple[str, ...]  # at either commit, nearest to the change first
    left_out: int = 0  # further files that the change reaches only indirectly
    touches_tests: bool = False  # as opposed to only the code that they import


def scope_of(repository: Repository, base: str, head: str, most: int = MOST_FILES) -> Scope:
    return select(*_survey(repository, base, head), most)


def changed_test_files(repository: Repository, base: str, head: str) -> set[str]:
    """The changed files that belong to the tests: code, pytest's settings, and data they name."""
    changed, sources, patterns = _survey(repository, base, head)

    def is_test_side(path: str) -> bool:
        return _serves_tests(path) or any(map(PurePosixPath(path).match, patterns))

    named = {
        n for path in filter(is_test_side, sources) for n in _QUOTED_FILE.findall(sources[path])
    }
    return {
        path
        for path in changed
        if is_test_side(path)
        or _SETTINGS.fullmatch(_name(path))
        or (not path.endswith(".py") and _name(path).encode(errors="replace") in named)
    }


def _survey(
    repository: Repository, base: str, head: str
) -> tuple[set[str], dict[str, bytes], set[str]]:
    """What changed, head's Python sources, and the patterns of test files."""
    changed = _paths(repository, "diff-tree", "--no-renames", base, head)
    paths = _paths(repository, "ls-tree", "--full-tree", head)
    settings = sorted({path for path in (*paths, *changed) if _SETTINGS.fullmatch(_name(path))})
    before, after = (
        {path: _pytest_settings(path, text) for path, text in _read(repository, sha, settings)}
        for sha in (base, head)
    )
    unchanged = {path for path in settings if before[path] == after[path]}
    patterns = {*_TEST_FILES, *_python_files([*before.values(), *after.values()])}
    sources = dict(_read(repository, head, [path for path in paths if path.endswith(".py")]))
    return set(changed) - unchanged, sources, patterns


def select(
    changed: Collection[str],
    sources: Mapping[str, bytes],
    patterns: Collection[str] = _TEST_FILES,
    most: int = MOST_FILES,
) -> Scope:
    """A changed test file is always in scope. `most` limits how many others join it."""
    python = {path for path in (*sources, *changed) if path.endswith(".py")}
    tests = {path for path in python if any(map(PurePosixPath(path).match, patterns))}
    test_side = tests | {path for path in python if _serves_tests(path)}
    settings = {path for path in changed if _SETTINGS.fullmatch(_name(path))}
    data = {_name(path).encode(errors="replace") for path in set(changed) - python - settings}
    readers = {
        path
        for path in (test_side & sources.keys() if data else ())
        if data.intersection(_QUOTED_FILE.findall(sources[path]))
    }
    seeds = (python & set(changed)) | settings | readers
    if not seeds:  # so the imports of every file need not be read
        return Scope((), 0, False)
    edited = sorted(tests & set(changed))
    reached = [p for p in _spread(seeds, sources, tests) if p in tests and p not in changed]
    room = max(most - len(edited), 0)
    touches_tests = bool(settings or seeds & test_side)
    return Scope((*edited, *reached[:room]), len(reached[room:]), touches_tests)


def _spread(seeds: set[str], sources: Mapping[str, bytes], tests: set[str]) -> Iterator[str]:
    """The seeds, then whatever loads them, and so on outwards."""
    importers = defaultdict(set)
    for path, source in sources.items():
        for name in imported_by(path, source):
            importers[name].add(path)
    seen, ring = set(seeds), seeds
    while ring:
        yield from sorted(ring)
        loaders = {p for path in ring for name in names_of(path, sources) for p in importers[name]}
        folders = tuple(path.removesuffix(_name(path)) for path in ring if _rules_folder(path))
        ring = (loaders | {test for test in tests if test.startswith(folders)}) - seen
        seen |= ring


def _rules_folder(path: str) -> bool:
    """Whether it is loaded for every test below it, with no import to show for that."""
    return _name(path) in ("conftest.py", "__init__.py") or bool(_SETTINGS.fullmatch(_name(path)))


def _serves_tests(path: str) -> bool:
    return _name(path) == "conftest.py" or not _TEST_FOLDERS.isdisjoint(path.split("/"))


def _pytest_settings(path: str, content: bytes) -> dict[str, Any]:
    text = content.decode("utf-8-sig", errors="replace")
    try:
        if path.endswith(".toml"):
            whole = tomllib.loads(text)
            table = whole.get("tool", whole).get("pytest", {})
            return dict(table.get("ini_options", table))
        ini = configparser.ConfigParser(interpolation=None, strict=False)
        ini.read_string(text)
        return next((dict(ini[name]) for name in ("pytest", "tool:pytest") if name in ini), {})
    except (ValueError, AttributeError, configparser.Error):
        return {"unreadable": text}  # so any edit counts, and pytest gets to say what is wrong


def _python_files(settings: Iterable[dict[str, Any]]) -> Iterator[str]:
    for each in settings:
        given = each.get("python_files", "")
        patterns = map(str, given) if isinstance(given, list) else str(given).split()
        yield from (pattern for pattern in patterns if PurePosixPath(pattern).name)


def _paths(repository: Repository, command: str, *arguments: str) -> list[str]:
    return repository.run(command, "-r", "-z", "--name-only", *arguments).text.split("\0")[:-1]


def _read(repository: Repository, sha: str, paths: list[str]) -> Iterator[tuple[str, bytes]]:
    contents = read_objects(repository, [f"{sha}:{path}" for path in paths])
    return ((path, content or b"") for path, content in zip(paths, contents, strict=True))


def _name(path: str) -> str:
    return path.rpartition("/")[2]
