"""Collect as the project's own `pytest` would, though only in the files that were asked for.

The files are not given as arguments, since pytest would then take them whatever the project's
`python_files`, `collect_ignore` and `--ignore` say. That is how tests vanish.
"""

from __future__ import annotations

import os
import platform
import re
import sys
import tempfile
import unittest
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .with_unittest import forget_namesake, skip_of, try_unskipped
from .writer import InventoryWriter

_OUTSIDE = "outside pytest's testpaths"
_SKIP_MARKS = ("skip", "skipif")


def collect(writer: InventoryWriter) -> None:
    options = ["--collect-only", "-qq", "--color=no", "--assert=plain", "--maxfail=0"]
    pytest.main([*options, "-o", f"cache_dir={tempfile.mkdtemp()}"], [_Plugin(writer)])


class _Plugin:
    def __init__(self, writer: InventoryWriter) -> None:
        self._writer = writer
        self._files = {writer.root / file for file in writer.files}
        self._folders = {folder for file in self._files for folder in file.parents}
        self._testpaths: list[Path] = []
        self._deselected: list[Any] = []
        self._trying = ""

    def pytest_sessionstart(self, session: Any) -> None:
        config = session.config
        self._testpaths = [Path(each.partition("::")[0]).resolve() for each in config.args]
        config.args = [str(Path.cwd())]
        for file in self._files:  # unittest finds `tests.py`, which pytest would pass over
            if re.match("test(?!_)", file.name) and b"TestCase" in file.read_bytes():
                config.addinivalue_line("python_files", file.name)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        wanted = collection_path in self._files or collection_path in self._folders
        return None if wanted or collection_path.name == "__init__.py" else True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        is_file, path = isinstance(collector, pytest.File), self._writer.relative(collector.path)
        if is_file:
            forget_namesake(collector.path)
            self._writer.importing(path)
        outcome = yield
        if outcome.excinfo:  # such as SystemExit, which ends the session
            return
        if is_file:
            self._writer.imported(path)
        report = outcome.get_result()
        for file in () if report.passed else self._files:
            if file.is_relative_to(collector.path):
                self._note(self._writer.relative(file), report)

    def _note(self, path: str, report: Any) -> None:
        if report.skipped:
            self._writer.skipped[path] = report.longrepr[2].removeprefix("Skipped: ")
        else:
            text = report.longreprtext.strip()
            errors = re.findall(r"^E +([\w.]+(?:Error|Exception)\b.*)", text, re.MULTILINE)
            said = errors[-1] if errors else text.rpartition("\n")[2].removeprefix("E ").strip()
            if self._is_in_testpaths(self._writer.root / path):
                self._writer.broken[path] = said[:500]
            else:  # a script or an example, which the project's own `pytest` never imports
                self._writer.skipped[path] = f"{_OUTSIDE}, and fails to import: {said[:500]}"

    def _is_in_testpaths(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self._testpaths)

    def pytest_deselected(self, items: list[Any]) -> None:
        self._deselected += items

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        for item in self._deselected:
            self._add(item, "deselected by the project's pytest options")
        trials = [item for item in session.items if self._add(item, self._skip_of(item))]
        self._writer.close()
        for item in trials:
            self._try_unskipped(item)
        return True

    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.when == "call" and call.excinfo:
            error = call.excinfo.value
            if not isinstance(error, (pytest.skip.Exception, unittest.SkipTest)):
                self._writer.fails(self._trying, error)

    def _add(self, item: Any, skip: str | None) -> bool:
        path, _, case = self._id(item).partition("::")
        cls, function = getattr(item, "cls", None), getattr(item, "function", None)
        marks = (mark for mark in item.iter_markers("xfail") if _applies(mark, item))
        xfail = next((str(mark.kwargs.get("reason", "")) for mark in marks), None)
        return self._writer.add(path, case, cls, function, skip, xfail)

    def _id(self, item: Any) -> str:
        return f"{self._writer.relative(item.path)}::{item.nodeid.partition('::')[2]}"

    def _skip_of(self, item: Any) -> str | None:
        if not self._is_in_testpaths(item.path):
            return _OUTSIDE
        for mark in item.iter_markers():
            never_run = mark.name == "xfail" and not mark.kwargs.get("run", True)
            if mark.name == "skip":
                return str(mark.kwargs.get("reason", mark.args[0] if mark.args else ""))
            if (mark.name == "skipif" or never_run) and _applies(mark, item):
                return str(mark.kwargs.get("reason", ""))
        return skip_of(getattr(item, "cls", None), getattr(item, "function", None))

    def _try_unskipped(self, item: Any) -> None:
        cls, self._trying = getattr(item, "cls", None), self._id(item)
        if cls and issubclass(cls, unittest.TestCase):  # pytest left out its class's set-up
            return try_unskipped(self._writer, self._trying, cls, item.name)
        for node in item.listchain():
            node.own_markers[:] = [m for m in node.own_markers if m.name not in _SKIP_MARKS]
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return None


def _applies(mark: Any, item: Any) -> bool:
    """pytest takes any number of conditions, each a value or the text of an expression."""
    conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
    try:
        return not conditions or any(
            _evaluate(each, item) if isinstance(each, str) else each for each in conditions
        )
    except Exception:  # it may ask about a GPU; the other tests can still be listed
        return True


def _evaluate(condition: str, item: Any) -> object:
    names = {"os": os, "sys": sys, "platform": platform, "config": item.config}
    for more in item.ihook.pytest_markeval_namespace(config=item.config):
        names.update(more)
    return eval(condition, {**names, **getattr(getattr(item, "obj", None), "__globals__", {})})
