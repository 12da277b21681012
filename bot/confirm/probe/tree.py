"""One commit's files, and the environment in which its commands run."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .imports import source_folders
from .model import Recipe
from .process import ProcessExit, supervise

PACKAGE = __name__.rpartition(".")[0]
ARCHIVE = Path(__file__).parents[len(PACKAGE.split("."))]
_NO_GPUS = {
    "CUDA_VISIBLE_DEVICES": "",
    "HIP_VISIBLE_DEVICES": "-1",
    "ONEAPI_DEVICE_SELECTOR": "*:cpu",
    "ZE_AFFINITY_MASK": "-1",
}
_SHERIFFS_PACKAGES = ("bot", "handlers")


@dataclass(frozen=True)
class Tree:
    root: Path  # its parent folder is this commit's too, and lasts from run to run
    recipe: Recipe
    scratch: Path  # new for each run, so that no cache carries over
    hide_gpus: bool

    @property
    def cwd(self) -> Path:
        return self.root / self.recipe.directory

    @property
    def exports_file(self) -> Path:
        return self.root.with_name("exports.json")

    @cached_property
    def python(self) -> str:
        """That of the environment which the set-up activates, unless the recipe's is its own."""
        python = self.recipe.python
        if "/" in python and not python.startswith("/"):
            return str(self.root / python)
        first = shutil.which("python", path=self._exports.get("PATH") or "")
        activated = self._exports.keys() & {"VIRTUAL_ENV", "CONDA_PREFIX"}
        is_made = first and Path(first).is_relative_to(self.root.parent)
        is_free = not self.recipe.insists_on_python
        return first if first and is_free and (activated or is_made) else python

    @property
    def variables(self) -> dict[str, str]:
        """What a person would have to set after the set-up, to run the tests as we do."""
        given = {n: value for n, value in self.recipe.variables.items() if n not in self._exports}
        variables = {**given, **self.masks}
        if folders := [os.path.relpath(folder, self.cwd) for folder in self._python_path]:
            variables["PYTHONPATH"] = os.pathsep.join(folders)
        return variables

    @property
    def masks(self) -> dict[str, str]:
        return _NO_GPUS if self.hide_gpus else {}

    @property
    def inherited(self) -> dict[str, str]:
        """The environment of the set-up, which the tests build on."""
        path = [os.environ.get("PATH", os.defpath)]
        if "/" in self.recipe.python:
            path.insert(0, str((self.root / self.recipe.python).parent))
        return {
            **os.environ,
            "PATH": os.pathsep.join(path),
            **self.recipe.variables,
            "TORCH_EXTENSIONS_DIR": str(self._extensions),
        }

    @property
    def environment(self) -> dict[str, str]:
        merged = {**self.inherited, **self._exports, **self.masks}
        given = {name: value for name, value in merged.items() if value is not None}
        folders = [*self._python_path, self._unshadowed(), given.get("PYTHONPATH"), ARCHIVE]
        python_path = os.pathsep.join(str(folder) for folder in folders if folder)
        return {**given, "PYTHONPATH": python_path, "TMPDIR": str(self.scratch)}

    def run(
        self, argv: Sequence[str], seconds: float, cwd: Path | None = None, /, **variables: str
    ) -> ProcessExit:
        # A build that was killed leaves its lock, for which the next would wait for ever.
        for lock in [*self._extensions.glob("*/lock"), *self._extensions.glob("*/*/lock")]:
            with suppress(OSError):
                lock.unlink()
        environment = {**self.environment, "PWD": str(cwd or self.cwd), **variables}
        return supervise(argv, cwd or self.cwd, environment, seconds, self.recipe)

    @cached_property
    def _exports(self) -> dict[str, str | None]:
        """What the set-up changed. None: it unset the variable."""
        return json.loads(self.exports_file.read_text()) if self.exports_file.exists() else {}

    @property
    def _extensions(self) -> Path:
        return self.root.with_name("torch-extensions")

    @cached_property
    def _python_path(self) -> list[Path]:
        given = self.recipe.python_path
        return [self.root / f for f in (source_folders(self.root) if given is None else given)]

    def _unshadowed(self) -> Path:
        """Packages that stand for the project's folders of the same names as Sheriff's own.

        Python prefers an installed package to a folder with no `__init__.py`, whatever their order.
        """
        packages = self.scratch / "packages"
        exported = (self._exports.get("PYTHONPATH") or "").split(os.pathsep)
        path = [*self._python_path, *(self.root / each for each in exported if each)]
        own = [folder for folder in path if folder.is_relative_to(self.root)]
        for name in _SHERIFFS_PACKAGES:
            if folders := [str(folder / name) for folder in own if (folder / name).is_dir()]:
                (packages / name).mkdir(parents=True, exist_ok=True)
                (packages / name / "__init__.py").write_text(f"__path__ = {folders!r}\n")
        return packages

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
