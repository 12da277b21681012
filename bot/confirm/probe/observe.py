"""Carry out one run in a commit's files."""

from __future__ import annotations

import json
import shlex
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from .frameworks import job_script, python, template
from .frameworks.record import hung, stated_error
from .model import Device, Observation, Recipe, Result, Run, Unusable
from .tree import PACKAGE, Tree

_DEVICE_SECONDS = 180


def observe(root: Path, recipe: Recipe, run: Run) -> Observation:
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="run") as scratch:
        hide_gpus = run.purpose == "cpu" or (recipe.device == "cpu" and _may_have_gpus())
        tree = Tree(root, recipe, Path(scratch), hide_gpus)
        try:
            observation = _observe(tree, run)
        except Unusable as problem:
            observation = Observation(run, problem=str(problem)[:1000])
    return replace(observation, seconds=round(time.monotonic() - started, 3))


def _may_have_gpus() -> bool:
    return any(Path("/dev", node).exists() for node in ("nvidiactl", "kfd", "dri", "dxg"))


def _observe(tree: Tree, run: Run) -> Observation:
    if run.purpose == "device":
        return _check_device(tree, run)
    if run.as_job:
        with tree.tidied():
            return job_script.run_script(tree, run)
    if tree.recipe.runs_python:
        with tree.tidied():  # not for other tools, which build as they go
            return (_reproduce if run.purpose == "reproduce" else python.run_tests)(tree, run)
    results = tuple(template.run_test(tree, test) for test in run.tests)
    command = _typed(tree, tree.recipe.variables, template.command(tree, run.tests[0]))
    return Observation(run, results=results, command=command)


def _check_device(tree: Tree, run: Run) -> Observation:
    report = tree.scratch / "device.json"
    recipe = tree.recipe
    ask = "nobody" if recipe.device == "cpu" else "torch" if recipe.runs_python else "driver"
    argv = [tree.python, "-m", f"{PACKAGE}.device", str(report), ask]
    ending = tree.run(argv, _DEVICE_SECONDS)
    found = json.loads(report.read_text()) if report.exists() else {}
    packages = found.pop("packages", {})
    problem = (
        None if ending.status == 0 else f"The device's health check {ending}{ending.last_words}"
    )
    device = Device(**found) if found else None
    return Observation(run, device=device, packages=packages, problem=problem)


def _reproduce(tree: Tree, run: Run) -> Observation:
    arguments, test = python.plain_command(tree, run), run.tests[-1]
    ending = tree.run([tree.python, *arguments], tree.recipe.timeout)
    if ending.status is None:
        result = hung(test, tree.recipe.timeout, ending)
    elif ending.status:
        result = Result(test, "failed", stated_error(ending), ending.output[-24_000:])
    else:
        result = Result(test, "passed")
    variables = {
        name: value
        for name, value in tree.variables.items()
        if (name, value) != ("PYTHONPATH", ".")
    }
    return Observation(
        run, results=(result,), command=_typed(tree, variables, ["python", *arguments])
    )


def _typed(tree: Tree, variables: dict[str, str], argv: list[str]) -> str:
    move = f"cd {shlex.quote(tree.recipe.directory)} && " if tree.recipe.directory != "." else ""
    settings = "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items())
    return move + settings + shlex.join(argv)
