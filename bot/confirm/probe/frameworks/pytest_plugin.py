"""Loaded into the project's pytest with `-p`: picks the tests, and keeps the journal."""

from __future__ import annotations

import re
from collections.abc import Generator
from typing import Any

import pytest

from .journal import Journal

_journal = Journal()
_ids: dict[str, str] = {}  # pytest's ids are relative to its rootdir, and ours to the commit
# The project's options must not spread, cut short or repeat the run.
_OVERRIDES = {"numprocesses": 0, "dist": "no", "maxfail": 0, "reruns": 0}


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Generator[None, None, None]:
    for option, value in _OVERRIDES.items():
        if getattr(config.option, option, None):
            setattr(config.option, option, value)
    yield


def pytest_collectstart(collector: Any) -> None:
    if isinstance(collector, pytest.File):
        _journal.write("importing", id=_identify(collector))
    else:
        _identify(collector)


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        path = _ids.get(report.nodeid, report.nodeid).partition("::")[0]
        title = f"{' ERRORS ':=^80}\n{f' ERROR collecting {path} ':_^80}"
        _record(path, report, "uncollected", title)


def pytest_deselected(items: list[Any]) -> None:
    for item in items:
        _journal.outcome(_identify(item), "skipped", "deselected by the project's options")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    chosen = _journal.choose([_identify(item) for item in items])
    items[:] = [item for item in items if _ids[item.nodeid] in chosen]


def pytest_runtest_logstart(nodeid: str) -> None:
    _journal.write("started", id=_ids.get(nodeid, nodeid))


def pytest_runtest_logreport(report: Any) -> None:
    test_id = _ids.get(report.nodeid, report.nodeid)
    if hasattr(report, "context") and not report.failed:  # a subtest doesn't speak for its test
        return
    if not report.passed:
        name = test_id.partition("::")[2].replace("::", ".")
        _record(test_id, report, "failed", f"{' FAILURES ':=^80}\n___{f' {name} ':_^74}___")
    elif report.when == "call":
        _journal.outcome(test_id, "passed")


def pytest_runtest_logfinish() -> None:
    _journal.finish_test()


def pytest_sessionfinish() -> None:
    _journal.check_imports()


def _identify(node: Any) -> str:
    path = _journal.relative(getattr(node, "path", None) or node.fspath)
    return _ids.setdefault(node.nodeid, "".join((path, *node.nodeid.partition("::")[1:])))


def _record(test_id: str, report: Any, status: str, title: str) -> None:
    if report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
        _journal.outcome(test_id, "skipped", reason.removeprefix("Skipped: "))
        return
    text = report.longreprtext
    crash = getattr(report.longrepr, "reprcrash", None)
    marked = re.findall(r"^E {3}(\S.*)", text, re.MULTILINE)
    headline = crash.message if crash else marked[-1] if marked else text
    stderr = (
        f"\n{' Captured stderr call ':-^80}\n{report.capstderr[-2000:]}" if report.capstderr else ""
    )
    _journal.outcome(test_id, status, headline, f"{title}\n{text}{stderr}")
