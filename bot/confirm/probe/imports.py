"""Make sure that the commit under test is what gets imported, and not an installed copy."""

from __future__ import annotations

import os
import sys
from pathlib import Path

_STANDARD = Path(os.__file__).resolve().parent
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_NOT_THE_PROJECT = {"third_party", "vendor", "external", "examples", "test", "tests", "docs"}


def source_folders(root: Path) -> list[str]:
    """The folders of a commit that hold its importable code, relative to its root."""
    manifests = (
        file
        for depth in ("*", "*/*")
        for name in _BUILD_FILES
        for file in root.glob(f"{depth}/{name}")
    )
    nested = sorted({file.parent.relative_to(root) for file in manifests})
    projects = [Path(), *(path for path in nested if not _NOT_THE_PROJECT & set(path.parts))]
    folders = (project / inner for project in projects for inner in (".", "src", "python", "lib"))
    return list(dict.fromkeys(str(f) for f in folders if f == Path() or _holds_modules(root / f)))


def _holds_modules(folder: Path) -> bool:
    """As opposed to being a package, whose `types.py` must not shadow the standard library's."""
    modules = [file.stem for file in folder.glob("*.py")]
    modules += {file.parent.name for file in folder.glob("*/__init__.py")}
    shadows = any(
        (_STANDARD / f"{name}.py").exists() or (_STANDARD / name).is_dir()
        for name in modules
        if name != "test"
    )
    return bool(modules or any(folder.glob("*/*.py"))) and "__init__" not in modules and not shadows


def foreign_module(root: Path) -> str | None:
    """A file that was imported in place of one in the commit. An identical copy is fine."""
    folders = [root / folder for folder in source_folders(root)]
    tops = {entry.stem for folder in folders for entry in folder.iterdir()}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] not in tops:
            continue
        loaded = Path(getattr(module, "__dict__", {}).get("__file__") or "").resolve()
        is_standard = loaded.is_relative_to(_STANDARD) and "site-packages" not in loaded.parts
        if loaded.suffix != ".py" or loaded.is_relative_to(root) or is_standard:
            continue
        path = name.replace(".", "/") + ("/__init__.py" if loaded.stem == "__init__" else ".py")
        ours = [folder / path for folder in folders if (folder / path).is_file()]
        if ours and all(file.read_bytes() != loaded.read_bytes() for file in ours):
            return str(loaded)
    return None
