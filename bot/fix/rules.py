"""What no patch may do, however well the tests then run."""

import ast
import re
from collections.abc import Iterator
from itertools import islice

from bot.audit.scope import changed_test_files
from bot.fix.candidate import Candidate, ChangeUnderTest
from bot.fix.reproduction import Reproduction
from bot.history.revisions import changed_files
from bot.history.snapshot import PythonFile, Snapshot
from bot.picking.imports import missing_imports
from bot.picking.names import undefined_names

_CI = re.compile(r"(?:\.github|\.ci|\.buildkite|\.circleci)/|\.gitlab-ci\.yml$")
_RUNS_TESTS = re.compile(r"(?:^|/)(?:Makefile|noxfile\.py|sitecustomize\.py|[^/]*\.sh)$")
_KNOWS_OF_TESTS = re.compile(
    rb"(?i)pytest|unittest|SkipTest|\.testing\b|\b_exit\(|_getframe|inspect\.stack|\b[ar]tol\b"
)
_MOST_FILES = 50


def off_limits(change: ChangeUnderTest, found: Reproduction, old: str, new: str) -> dict[str, str]:
    """Of the files that differ between two trees, those that only a mechanical fix may edit, or
    none at all. Each has the reason.

    Whether an edit loosens a test can't be told in general, so tests are left as they are.
    """
    reasons, tests = {}, changed_test_files(change.repository, old, new)
    for path in changed_files(change.repository, old, new):
        holds_the_test = path in found.files and not _examples(change.tested.file(path))
        if _CI.match(path):
            reasons[path] = "is a workflow or a setting of CI's"
        elif path in tests or holds_the_test:
            reasons[path] = "belongs to the tests"
        elif found.runs[0].as_job and _RUNS_TESTS.search(path):
            reasons[path] = "may decide how the tests run"
    return reasons


def objection(
    change: ChangeUnderTest, found: Reproduction, candidate: Candidate, at_head: str
) -> str | None:
    """A sentence, if the patch is not to be tried. `at_head` is head's tree with it."""
    return next(_objections(change, found, candidate, at_head), None)


def _objections(
    change: ChangeUnderTest, found: Reproduction, candidate: Candidate, at_head: str
) -> Iterator[str]:
    before, after = change.tested, Snapshot(change.repository, candidate.tree)
    for path, why in sorted(off_limits(change, found, before.tree, after.tree).items()):
        if _CI.match(path) or candidate.source not in ("mechanical", "skip"):
            yield f"It edits `{path}`, which {why}."
    for path in sorted(changed_files(change.repository, before.tree, after.tree)):
        old, new = before.file(path), after.file(path)
        if path.endswith(".py") and _examples(old) != _examples(new):
            yield f"It edits a doctest in `{path}`."
        if candidate.source == "model" and (word := _new_word(old, new)):
            yield f"It changes how `{path}` uses `{word}`, which could get round the test."
        if candidate.source == "model" and path not in _concerned(change, found):
            yield f"It edits `{path}`, which neither the change nor the traceback touches."
    yield from _loose_ends(change, at_head)


def _concerned(change: ChangeUnderTest, found: Reproduction) -> set[str]:
    """The files that a model may have been shown."""
    tested, frames = change.tested, (frame for each in found.failing for frame in each.frames)
    changed = changed_files(change.repository, change.request.base, tested.tree)
    return {*changed, *(place.file.path for place in tested.places(frames))}


def _examples(file: PythonFile) -> list[str]:
    """Its docstrings that hold doctests."""
    if not file.path.endswith(".py"):
        return []
    texts = (node.value for node in ast.walk(file.tree) if isinstance(node, ast.Constant))
    return sorted(text for text in texts if isinstance(text, str) and ">>> " in text)


def _new_word(old: PythonFile, new: PythonFile) -> str | None:
    added = set(new.content.splitlines()) - set(old.content.splitlines())
    found = (_KNOWS_OF_TESTS.search(line.partition(b"#")[0]) for line in sorted(added))
    return next((each[0].decode().strip(".(") for each in found if each), None)


def _loose_ends(change: ChangeUnderTest, at_head: str) -> Iterator[str]:
    """Code that no test reaches may need what the patch takes away."""
    repository, head = change.repository, change.request.head
    for each in undefined_names(repository, at_head, head, head):
        yield f"It leaves `{each.name}` undefined in `{each.path}`."
    start = change.request.merge_base or change.request.base
    sources = (
        path for path in sorted(changed_files(repository, start, head)) if path[-3:] == ".py"
    )
    for path in islice(sources, _MOST_FILES):
        content = repository.read(at_head, path)
        for _, name, _ in missing_imports(repository, path, content, None, at_head, head):
            yield f"It takes away `{name}`, which `{path}` uses."
