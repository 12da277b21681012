"""Runs in place of `python -m unittest`: picks the tests, and keeps the journal."""

from __future__ import annotations

import faulthandler
import re
import sys
import traceback
import unittest
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from .journal import Journal


class _Recorder(unittest.TestResult):
    def __init__(self, journal: Journal, ids: dict[int, str]) -> None:
        super().__init__()
        self._journal, self._ids = journal, ids

    def startTest(self, test: Any) -> None:
        self._journal.write("started", id=self._ids[id(test)])

    def stopTest(self, test: Any) -> None:
        self._journal.finish_test()

    def addSuccess(self, test: Any) -> None:
        self._record(test, "passed")

    def addSkip(self, test: Any, reason: str) -> None:
        self._record(test, "skipped", reason)

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._record(test, "skipped", "expected to fail")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._record(test, "failed", "Unexpected success", f"UNEXPECTED SUCCESS: {test}")

    def addError(self, test: Any, err: Any) -> None:
        self._record(test, "failed", *_describe(f"ERROR: {test}", err))

    def addFailure(self, test: Any, err: Any) -> None:
        self._record(test, "failed", *_describe(f"FAIL: {test}", err))

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addFailure(test, err)

    def _record(self, test: Any, status: str, headline: str = "", output: str = "") -> None:
        if id(test) in self._ids:
            self._journal.outcome(self._ids[id(test)], status, headline, output)
        elif not isinstance(test, unittest.TestCase):
            # A fixture, named like "setUpClass (module.Class)", speaks for all its tests.
            owner = str(test).partition("(")[2].rstrip(")")
            for test_id in self._ids.values():
                if f".{owner}." in "." + re.sub(r"\.py::|::|/", ".", test_id):
                    self._journal.outcome(test_id, status, headline, output)


def _describe(title: str, error: Any) -> tuple[str, str]:
    stated = traceback.format_exception_only(error[0], error[1])
    headline = next(line for line in stated if not line.startswith(" "))
    trace = "".join(traceback.format_exception(*error))
    return headline, f"{'=' * 70}\n{title}\n{'-' * 70}\n{trace}"


def _load(journal: Journal, file: Path) -> Iterator[tuple[str, unittest.TestCase]]:
    path = journal.relative(file)
    journal.write("importing", id=path)
    top = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    sys.path.insert(0, str(top))
    name = ".".join(file.relative_to(top).with_suffix("").parts)
    try:
        suite = unittest.defaultTestLoader.loadTestsFromModule(import_module(name))
    except unittest.SkipTest as skip:
        journal.outcome(path, "skipped", str(skip))
    except Exception:
        title = f"ERROR: {name} (unittest.loader._FailedTest.{name})"
        journal.outcome(path, "uncollected", *_describe(title, sys.exc_info()))
    else:
        for test in _flatten(suite):
            yield "::".join([path, *test.id().split(".")[-2:]]), test


def _flatten(suite: Any) -> Iterator[unittest.TestCase]:
    for member in suite:
        yield from _flatten(member) if isinstance(member, unittest.TestSuite) else [member]


def _main() -> None:
    journal = Journal()
    faulthandler.enable()
    end = sys.argv.index("--")
    paths = [Path(argument).resolve() for argument in sys.argv[end + 1 :] or ["."]]
    del sys.argv[end:]  # the options stay, for tests that read their own
    if patterns := [sys.argv[at + 1] for at in range(end - 1) if sys.argv[at] == "-k"]:
        unittest.defaultTestLoader.testNamePatterns = [f"*{each}*" for each in patterns]
    found = (
        f for path in paths for f in (sorted(path.rglob("test*.py")) if path.is_dir() else [path])
    )
    files = [file for file in found if "site-packages" not in file.parts]
    tests = [test for file in files for test in _load(journal, file)]
    chosen = journal.choose([test_id for test_id, _ in tests])
    tests = [(test_id, test) for test_id, test in tests if test_id in chosen]
    ids = {id(test): test_id for test_id, test in tests}
    unittest.TestSuite(test for _, test in tests).run(_Recorder(journal, ids))
    journal.check_imports()


if __name__ == "__main__":
    _main()
