"""Run the failed step's own script. Any pytest that it starts runs only the tests in question."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from ..model import JobScript, Observation, Result, Run, Unusable
from ..names import Selector, select
from ..process import ProcessExit
from ..tree import ARCHIVE, Tree
from .python import PLUGIN
from .record import DESELECTED, Entry, Record, hung
from .stand_ins import StandIns
from .template import complaint

_KEPT_CHARACTERS = 40_000
_LONGEST_COMMAND = 3000
_GITHUBS_FILES = ("ENV", "OUTPUT", "PATH", "STEP_SUMMARY")
_SETS_PYTHON_PATH = re.compile(r"\bPYTHONPATH=")


def run_script(tree: Tree, run: Run) -> Observation:
    script = tree.recipe.script
    assert script
    names = () if script.is_the_test else run.tests
    selectors = [select(name, tree.root, script.directory or ".") for name in names]
    directory = script.directory or _directory(tree, script, selectors)
    if not (tree.root / directory).is_dir():
        raise Unusable(f"The commit has no folder {directory}, in which the job's script runs.")
    record, stand_ins = Record(tree, run), StandIns(tree, skip_checks=bool(selectors))
    orders = record.give_orders(selectors)
    ending = _run(tree, script, directory, stand_ins, orders if selectors else {})
    entries = record.read()
    if "Error importing plugin" in ending.output and PLUGIN in ending.output:
        ending = _run(tree, script, directory, stand_ins, {})  # it sets a path of its own
    differences = [f"`{each}` was left out" for each in stand_ins.installs_left_out()]
    if any(entry["event"] == "unspread" for entry in entries):
        differences.append("the tests ran in one process, and not under `-n`")
    if _reached_the_tests(record, selectors, entries, ending):
        results = _narrowed(record, selectors, entries, ending)
    else:
        rest = (Result(t, "unfinished", "the job's script runs it with others") for t in run.tests)
        results = [_whole(tree, run.tests[0], ending), *list(rest)[1:]]
    command = _typed(script, directory)
    return replace(
        record.observation(results),
        differences=tuple(differences),
        command=command if len(command) < _LONGEST_COMMAND else None,
    )


def _run(
    tree: Tree, script: JobScript, directory: str, stand_ins: StandIns, orders: dict[str, str]
) -> ProcessExit:
    file, root = tree.scratch / "step", str(tree.root)
    variables = {
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": root,
        "RUNNER_TEMP": str(tree.scratch),
        **{f"GITHUB_{name}": str(tree.scratch / name.lower()) for name in _GITHUBS_FILES},
        **{n: value.replace("$GITHUB_WORKSPACE", root) for n, value in script.variables.items()},
        **tree.masks,
        **orders,
        "SHERIFF_PROBE": str(ARCHIVE),
    }
    ours = tree.environment
    variables["PATH"] = f"{stand_ins.folder}{os.pathsep}{ours['PATH']}"
    for name, last, separator in (
        ("PYTHONPATH", ours["PYTHONPATH"], os.pathsep),
        ("PYTEST_PLUGINS", PLUGIN if orders else "", ","),
    ):
        variables[name] = separator.join(filter(None, [variables.get(name), last]))
    is_shell = not script.shell.startswith("python")
    kept_on_path = _SETS_PYTHON_PATH.sub("PYTHONPATH=$SHERIFF_PROBE:", script.text)
    file.write_text(kept_on_path if orders and is_shell else script.text)
    argv = [word.replace("{0}", str(file)) for word in shlex.split(script.shell)]
    return tree.run(argv, tree.recipe.timeout, tree.root / directory, **variables)


def _directory(tree: Tree, script: JobScript, selectors: list[Selector]) -> str:
    """Where the workflow does not tell. pytest names a file from where it was started."""
    if re.search(r"\b(?:cd|pushd|-C) ", script.text) or not script.runs_pytest:
        return "."
    for selector in selectors:
        given = f"/{selector.name.partition('::')[0]}"
        if len(selector.files) == 1 and selector.files[0].endswith(given):
            return selector.files[0].removesuffix(given)
    return "."


def _reached_the_tests(
    record: Record, selectors: list[Selector], entries: list[Entry], ending: ProcessExit
) -> bool:
    """As opposed to failing before them, or running them with a tool that keeps no journal."""
    imported = [entry["id"] for entry in entries if entry["event"] == "importing"]
    found = any(selector.covers(path) for selector in selectors for path in imported)
    return found or (record.collected is not None and ending.status == 0)


def _narrowed(
    record: Record, selectors: list[Selector], entries: list[Entry], ending: ProcessExit
) -> list[Result]:
    # A launcher kills the other ranks after one has failed, which is no crash of theirs.
    if not any(record.result(selector).failing for selector in selectors):
        by_process = groupby(sorted(entries, key=lambda e: e["pid"]), lambda e: e["pid"])
        for victim in filter(None, (record.victim(list(own), ending) for _, own in by_process)):
            record.add_death(victim, ending)
    imported = [entry["id"] for entry in entries if entry["event"] == "importing"]
    results = []
    for selector in selectors:
        result = record.result(selector)
        # At another commit, the test may fall to another shard.
        is_elsewhere = selector.files and not any(map(selector.covers, imported))
        if result.headline == DESELECTED or (result.status == "absent" and is_elsewhere):
            result = Result(selector.name, "unfinished", "the job's script leaves the test out")
        results.append(result)
    return results


def _whole(tree: Tree, test: str, ending: ProcessExit) -> Result:
    if ending.status is None:
        result = hung(test, tree.recipe.timeout, ending)
    elif ending.status:
        if "not a git repository" in ending.output.lower():
            raise Unusable("The job's script needs `.git`, which a commit's export lacks.")
        result = Result(test, "failed", complaint(ending), ending.output[-_KEPT_CHARACTERS:])
    else:
        result = Result(test, "passed")
    return replace(result, whole_step=True)


def _typed(script: JobScript, directory: str) -> str:
    move = [f"cd {shlex.quote(directory)}"] if Path(directory) != Path() else []
    exports = [
        f"export {name}={shlex.quote(value)}".replace("$GITHUB_WORKSPACE", "'\"$PWD\"'")
        for name, value in script.variables.items()
    ]
    return "\n".join([*exports, *move, script.text])
