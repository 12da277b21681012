"""Which files of an archive or a folder are worth reading."""

import os
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from bot.errors import BadInput

MAX_MEMBERS = 10_000
_WHOLE_JOB = re.compile(r"(?P<folder>(?:.*/)?)-?\d+_(?P<job>[^/]+)\.txt")
_FINDERS_OWN = re.compile(r"(?:^|/)(?:__MACOSX/|\._|\.DS_Store$)")


def worth_reading(names: Collection[str]) -> set[str]:
    """A run's archive holds each job's log twice: whole, and in a folder, step by step."""
    wholes = filter(None, map(_WHOLE_JOB.fullmatch, names))
    by_step = {PurePosixPath(found["folder"], found["job"]) for found in wholes}
    return {
        name
        for name in names
        if PurePosixPath(name).parent not in by_step and not _FINDERS_OWN.search(name)
    }


def check_count(members: int) -> None:
    if members > MAX_MEMBERS:
        raise BadInput(f"it holds over {MAX_MEMBERS:,} files; give those that matter")


def files_in(folder: Path) -> list[Path]:
    """At any depth and in order, less empty files and hidden folders such as .git."""

    def refuse(error: OSError) -> None:
        raise BadInput(f"{error.filename}: {error.strerror}")

    files: dict[str, Path] = {}
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in names):
            if path.is_file() and path.stat().st_size:  # a named pipe would never end
                files[path.relative_to(folder).as_posix()] = path
        check_count(len(files))
    return [files[name] for name in sorted(worth_reading(files))]
