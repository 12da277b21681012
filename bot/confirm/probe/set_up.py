"""Run the operator's set-up script, and keep what it exports for the tests."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from .model import Recipe, Unusable
from .process import supervise
from .tree import Tree

_THE_SHELLS_OWN = ("_", "PWD", "OLDPWD", "SHLVL")
_ASSIGNMENT = re.compile(r"^(\w+)=(.*)", re.MULTILINE)


def set_up(root: Path, recipe: Recipe, commit: str) -> str | None:
    """Returns what went wrong, if anything."""
    if not recipe.setup:
        return None
    with tempfile.TemporaryDirectory(prefix="set-up") as scratch:
        tree = Tree(root, recipe, Path(scratch), hide_gpus=False)
        dump, variables, path = (tree.scratch / name for name in ("dump", "variables", "path"))
        # Lines that are copied from a workflow write to these.
        files = {"GITHUB_ENV": str(variables), "GITHUB_PATH": str(path)}
        before = {**tree.inherited, **files, "SHERIFF_COMMIT": commit}
        save = f"env -0 > {shlex.quote(str(dump))}"
        # The script may exit early, or set a trap of its own.
        script = f"trap {shlex.quote(save)} EXIT; {recipe.setup}\nset -- $?; {save}; exit $1"
        argv = [shutil.which("bash") or "sh", "-ec", script]
        for file in (dump, variables, path):
            file.touch()
        try:
            ending = supervise(argv, root, before, recipe.setup_timeout, recipe)
        except Unusable as excess:
            return f"The set-up failed. {excess}"
        if ending.status != 0:
            return f"The set-up {ending}{ending.last_words}"
        pairs = (each.partition("=") for each in os.fsdecode(dump.read_bytes()).split("\0")[:-1])
        after = {name: value for name, _, value in pairs if name not in _THE_SHELLS_OWN}
        after.update(_ASSIGNMENT.findall(variables.read_text()))
        folders = [*reversed(path.read_text().splitlines()), after.get("PATH", before["PATH"])]
        after["PATH"] = os.pathsep.join(folders)
    names = (
        name for name in {*before, *after} if name.isidentifier() and name not in _THE_SHELLS_OWN
    )
    exports = {name: after.get(name) for name in names if before.get(name) != after.get(name)}
    tree.exports_file.write_text(json.dumps(exports))
    return None
