"""One commit's files, and the environment in which its commands run."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .imports import source_folders
from .model import Recipe
from .process import ProcessExit, supervise

PACKAGE = __name__.rpartition(".")[0]
_ARCHIVE = Path(__file__).parents[len(PACKAGE.split("."))]
_NO_GPUS = {
    "CUDA_VISIBLE_DEVICES": "",
    "HIP_VISIBLE_DEVICES": "-1",
    "ONEAPI_DEVICE_SELECTOR": "*:cpu",
}


class Unusable(Exception):
    """Nothing that this commit does here can be trusted. The message says why."""


@dataclass(frozen=True)
class Tree:
    root: Path
    recipe: Recipe
    scratch: Path  # new for each run, so that no cache carries over
    hide_gpus: bool

    @property
    def cwd(self) -> Path:
        return self.root / self.recipe.directory

    @property
    def python(self) -> str:
        """A relative path is to an interpreter that the set-up makes."""
        python = self.recipe.python
        return str(self.root / python) if "/" in python else python

    @property
    def variables(self) -> dict[str, str]:
        """What a person would have to set, to run the tests as we do."""
        variables = {**self.recipe.variables, **(_NO_GPUS if self.hide_gpus else {})}
        if folders := [os.path.relpath(folder, self.cwd) for folder in self._python_path]:
            variables["PYTHONPATH"] = os.pathsep.join(folders)
        return variables

    @property
    def _python_path(self) -> list[Path]:
        given = self.recipe.python_path
        return [self.root / f for f in (source_folders(self.root) if given is None else given)]

    def run(self, argv: Sequence[str], seconds: float, **variables: str) -> ProcessExit:
        folders = [*self._python_path, os.environ.get("PYTHONPATH"), _ARCHIVE]
        python_path = os.pathsep.join(str(folder) for folder in folders if folder)
        ours = {"PYTHONPATH": python_path, "TMPDIR": str(self.scratch), "PWD": str(self.cwd)}
        return supervise(
            argv, self.cwd, {**os.environ, **self.variables, **ours, **variables}, seconds
        )

    @contextmanager
    def tidied(self) -> Iterator[None]:
        """Remove the files that a run adds, lest one unlucky run decide all the later ones.

        Hypothesis, for one, saves a rare failure and replays it from then on.
        """
        before = set(_contents(self.root))
        try:
            yield
        finally:
            for path in set(_contents(self.root)) - before:
                shutil.rmtree(path, ignore_errors=True)
                with suppress(OSError):
                    Path(path).unlink()


def _contents(root: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != "__pycache__"]
        yield from (f"{parent}/{name}" for name in folders + files)
