"""Collect as `python -m unittest` would, and try a `TestCase`'s test without its skip."""

from __future__ import annotations

import sys
import unittest
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path
from typing import Any

from .writer import InventoryWriter, headline


def collect(writer: InventoryWriter) -> None:
    trials = []
    for path in writer.files:
        if not fnmatch(Path(path).name, "test*.py") and not path.endswith("_test.py"):
            continue
        for test in _load(writer, path):
            cls, name = type(test), test._testMethodName
            case, function = f"{cls.__name__}::{name}", getattr(cls, name, None)
            if writer.add(path, case, cls, function, skip_of(cls, function)):
                trials.append((f"{path}::{case}", cls, name))
    writer.close()
    for trial in trials:
        try_unskipped(writer, *trial)


def skip_of(cls: Any, function: Any) -> str | None:
    for each in (cls, function):
        if getattr(each, "__unittest_skip__", False):
            return str(getattr(each, "__unittest_skip_why__", ""))
    return None


def forget_namesake(file: Path) -> None:
    """Projects that run each file by itself may have two with one name."""
    known = getattr(sys.modules.get(file.stem), "__file__", None)
    if known and Path(known) != file and not file.with_name("__init__.py").exists():
        del sys.modules[file.stem]


def try_unskipped(writer: InventoryWriter, test_id: str, cls: Any, name: str) -> None:
    class Result(unittest.TestResult):
        def addError(self, test: Any, err: Any) -> None:
            if isinstance(test, unittest.TestCase):  # a class's set-up says nothing of the test
                writer.fails(test_id, err[1])

        def addFailure(self, test: Any, err: Any) -> None:
            self.addError(test, err)

        def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
            if err:
                self.addError(test, err)

    cls.__unittest_skip__ = False
    setattr(cls, name, _unskipped(getattr(cls, name)))
    unittest.TestSuite([cls(name)]).run(Result())


def _unskipped(function: Any) -> Any:
    """Cut `unittest.skip`'s wrapper out of a chain of decorators."""
    if not hasattr(function, "__wrapped__") or not hasattr(function, "__code__"):
        return function
    inner = _unskipped(function.__wrapped__)
    if function.__code__.co_name == "skip_wrapper":
        return inner
    function.__unittest_skip__ = False
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            if cell.cell_contents is function.__wrapped__:
                cell.cell_contents = inner
    return function


def _load(writer: InventoryWriter, path: str) -> list[Any]:
    file = writer.root / path
    top = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    sys.path.insert(0, str(top))
    forget_namesake(file)
    writer.importing(path)
    loader, tests = unittest.TestLoader(), []
    try:
        module = import_module(".".join(file.relative_to(top).with_suffix("").parts))
        tests = list(_flatten(loader.loadTestsFromModule(module)))
    except unittest.SkipTest as skip:
        writer.skipped[path] = str(skip)
    except (Exception, SystemExit) as error:
        writer.broken[path] = headline(error)
    if loader.errors:  # from the module's own `load_tests`
        writer.broken[path] = str(loader.errors[0]).strip().rpartition("\n")[2]
    writer.imported(path)
    return tests


def _flatten(suite: Any) -> Iterator[Any]:
    for member in suite:
        yield from _flatten(member) if isinstance(member, unittest.TestSuite) else [member]
