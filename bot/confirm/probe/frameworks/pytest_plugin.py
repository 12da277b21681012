"""Loaded into the project's pytest: picks the tests, and keeps the journal."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Generator
from functools import cache
from typing import Any

import pytest

from .journal import Journal

_journal = Journal()
_ids: dict[str, str] = {}  # pytest's ids are relative to its rootdir, and ours to the commit
_failed: set[str] = set()
# The project's options must not spread, cut short, repeat or shard the run.
_OVERRIDES = {"numprocesses": 0, "dist": "no", "maxfail": 0, "reruns": 0}
_OVERRIDES |= {"splits": None, "group": None, "num_shards": 1, "shard_id": 0}
_ADDRESS = re.compile(r" at 0x\w+")

# A pytest that a test starts is none of our business.
os.environ["PYTEST_PLUGINS"] = os.environ.get("PYTEST_PLUGINS", "").replace(__name__, "").strip(",")


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Generator[None, None, None]:
    if getattr(config.option, "numprocesses", None):
        _journal.write("unspread")
    for option, value in _OVERRIDES.items():
        if getattr(config.option, option, None):
            setattr(config.option, option, value)
    config.option.continue_on_collection_errors = True
    yield


if hasattr(pytest, "version_tuple"):  # before 7.0, the argument has another name

    def pytest_ignore_collect(collection_path: Any) -> bool | None:
        is_module = collection_path.suffix == ".py" and collection_path.stem != "__init__"
        return True if is_module and not _journal.needs(collection_path) else None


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
    _journal.write("deselected", ids=[_identify(item) for item in items])


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    by_id = {_identify(item): item for item in items}
    chosen = _journal.choose(list(by_id), lambda test: _parameters(test, by_id))
    items[:] = [item for item in items if _ids[item.nodeid] in chosen]


def pytest_runtest_logstart(nodeid: str) -> None:
    _journal.write("started", id=_ids.get(nodeid, nodeid))


def pytest_runtest_logreport(report: Any) -> None:
    test_id = _ids.get(report.nodeid, report.nodeid)
    if hasattr(report, "context") and not report.failed:  # a subtest doesn't speak for its test
        return
    if report.failed and _journal.wants(test_id):
        _failed.add(test_id)
    if not report.passed:
        name = test_id.partition("::")[2].replace("::", ".")
        name = f"[doctest] {name}" if report.location[2].startswith("[doctest]") else name
        _record(test_id, report, "failed", f"{' FAILURES ':=^80}\n___{f' {name} ':_^74}___")
    elif report.when == "call":
        _journal.outcome(test_id, "passed")


def pytest_runtest_logfinish() -> None:
    _journal.finish_test()


def pytest_sessionfinish(session: Any) -> None:
    _journal.check_imports()
    if _journal.run.as_job and not _failed:  # so that the script goes on to its other commands
        session.exitstatus = 0


def _parameters(test: str, items: dict[str, Any]) -> str:
    """A digest of this case, the number of its function's cases, and a digest of them all."""
    if not (own := _digest(items[test])):
        return ""
    function = f"{test.partition('[')[0]}["
    cases = sorted(_digest(item) for name, item in items.items() if name.startswith(function))
    return f"{own} {len(cases)} {hashlib.sha256(''.join(cases).encode()).hexdigest()[:12]}"


@cache
def _digest(item: Any) -> str:
    """A digest of the values that the test's id gives only by their position, as `shape1` does."""
    spec = getattr(item, "callspec", None)
    values = [
        value
        for name, value in sorted(spec.params.items() if spec else (), key=lambda pair: pair[0])
        if spec and re.search(rf"(?:^|-){name}\d+(?:-|$)", spec.id)
    ]
    try:
        text = _ADDRESS.sub("", repr(values)).replace(str(_journal.root), "")
    except Exception:  # the project's own `__repr__`
        return ""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12] if values else ""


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
    doctest = re.search(
        r"^(?:Expected(?::| nothing)|UNEXPECTED EXCEPTION:)(?s:.*?)\n\n", text, re.M
    )
    last_resort = " ".join(doctest[0].split()) if doctest else text
    headline = crash.message if crash else marked[-1] if marked else last_resort
    stderr = (
        f"\n{' Captured stderr call ':-^80}\n{report.capstderr[-2000:]}" if report.capstderr else ""
    )
    _journal.outcome(test_id, status, headline, f"{title}\n{text}{stderr}")
