"""Folders for builds. A killed worker can't remove its own, so the next run does."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "sheriff-work-"
_SECONDS_TO_CLAIM = 60


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # /tmp is often kept in memory, which builds and their output would fill.
    on_disk = not os.environ.get("TMPDIR") and os.access("/var/tmp", os.W_OK)
    parent = "/var/tmp" if on_disk else tempfile.gettempdir()
    for other in Path(parent).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            _remove_if_abandoned(other)
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True) as name,
        _claimed(Path(name)),
    ):
        yield Path(name).resolve()


def _remove_if_abandoned(folder: Path) -> None:
    found = folder.lstat()
    if found.st_uid == os.getuid() and found.st_mtime < time.time() - _SECONDS_TO_CLAIM:
        with _claimed(folder):
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    handle = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)
