"""Run pytest or unittest in a fresh process."""

from __future__ import annotations

import os
import time
from dataclasses import replace

from ..model import MAX_TESTS, SUITE, Observation, Run, Unusable
from ..names import Selector, select
from ..process import ProcessExit
from ..tree import PACKAGE, Tree
from .record import Record

PLUGIN = f"{PACKAGE}.frameworks.pytest_plugin"


def run_tests(tree: Tree, run: Run) -> Observation:
    selectors = _selectors(tree, run)
    present = [selector for selector in selectors if selector.files or selector.name == SUITE]
    record, deadline = Record(tree, run), time.monotonic() + tree.recipe.timeout
    for _ in range(MAX_TESTS if present else 0):
        if not _attempt(record, present, deadline - time.monotonic()):
            break
    results = [record.result(selector) for selector in selectors]
    if any(result.status == "absent" for result in results) and not _has_pytest(tree):
        why = "looked with unittest, not pytest"
        results = [replace(r, headline=why) if r.status == "absent" else r for r in results]
    return record.observation(results)


def plain_command(tree: Tree, run: Run) -> list[str]:
    """The command for a person to type, less the name of the interpreter."""
    selectors = _selectors(tree, run)
    names = [
        (file, *(selector.parts if run.scope == "alone" else ()))
        for selector in selectors
        for file in _paths(tree, run, [selector])
    ]
    if _has_pytest(tree):
        only_import = ["--collect-only", "-q"] if run.scope == "import" else []
        options = [*only_import, *_doctest_options(selectors), *tree.recipe.args]
        return ["-m", "pytest", *options, *map("::".join, names)]
    dotted = (".".join([f.removesuffix(".py").replace("/", "."), *rest]) for f, *rest in names)
    return ["-m", "unittest", *tree.recipe.args, *dotted]


def _selectors(tree: Tree, run: Run) -> list[Selector]:
    return [select(test, tree.root, tree.recipe.directory) for test in run.tests]


def _attempt(record: Record, selectors: list[Selector], seconds: float) -> bool:
    """Start one process. True if a test put an end to it, and left others to run."""
    command = _command(record.tree, record.run, selectors)
    ending = record.tree.run(command, seconds, None, **record.give_orders(selectors))
    entries = record.read()
    if not (entries or record.outcomes):
        _failed_to_start(record, selectors, ending)
        return False
    spoilt = any(entry["event"] == "spoilt" for entry in entries)
    if victim := None if spoilt else record.victim(entries, ending):
        record.add_death(victim, ending)
    left = set(record.collected or ()) - set(record.outcomes)
    return bool((spoilt or victim) and left) and ending.status is not None


def _command(tree: Tree, run: Run, selectors: list[Selector]) -> list[str]:
    files, given = _paths(tree, run, selectors), tree.recipe.args
    if not _has_pytest(tree):
        return [tree.python, "-m", f"{PACKAGE}.frameworks.unittest_main", *given, "--", *files]
    options = ["-q", "--color=no", "-o", f"cache_dir={tree.scratch / 'pytest-cache'}"]
    options += _doctest_options(selectors)
    return [tree.python, "-m", "pytest", "-p", PLUGIN, *options, *given, *files]


def _doctest_options(selectors: list[Selector]) -> list[str]:
    """Only a doctest has a dot in its name, or its module's name alone."""
    return sorted(
        {
            "--doctest-modules" if file.endswith(".py") else f"--doctest-glob={name}"
            for selector in selectors
            for file in selector.files
            for name in (part.partition("[")[0] for part in selector.parts[:1])
            if "." in name or (name == file.split("/")[-1][:-3] and "test" not in name)
        }
    )


def _paths(tree: Tree, run: Run, selectors: list[Selector]) -> list[str]:
    files = [] if run.scope == "suite" else [file for each in selectors for file in each.files]
    paths = (os.path.relpath(tree.root / file, tree.cwd) for file in files)
    return [f"./{path}" if path.startswith(("-", "@")) else path for path in dict.fromkeys(paths)]


def _has_pytest(tree: Tree) -> bool:
    if tree.recipe.framework:
        return tree.recipe.framework == "pytest"
    check = "import importlib.util as u; raise SystemExit(0 if u.find_spec('pytest') else 3)"
    return tree.run([tree.python, "-c", check], 60).status != 3


def _failed_to_start(record: Record, selectors: list[Selector], ending: ProcessExit) -> None:
    """A conftest.py that can't be imported is the commit's doing. Anything else is not."""
    if "while loading conftest" not in ending.output:
        errors = (f": {line}" for line in ending.output.splitlines() if "error:" in line)
        raise Unusable(f"The test runner {ending} before it began{next(errors, ending.last_words)}")
    for file in {file for selector in selectors for file in selector.files or (".",)}:
        record.add_death(file, ending)
