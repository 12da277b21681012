"""Keeping a cached clone small, while jobs go on using it."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bot.git.repository import Repository

_DAY = 86_400


def tidy(clone: Path, before: float, now: float) -> None:
    """Remove a clone that has not been used since `before`; or else, once a day, what is old."""
    stamp = clone / "tidied"
    with _held(clone) as last_used:
        if not clone.exists() or (stamp.exists() and stamp.stat().st_mtime > now - _DAY):
            return
        if last_used < before:
            shutil.rmtree(clone)
            return
        stamp.touch()
    # In this order, what a running job reads outlives its ref by a day. A fetch may go on during
    # the collection, which can take minutes, as long as the refs are left alone.
    repository = Repository(clone)
    repository.run("-c", "gc.packRefs=false", "gc", "--quiet", "--cruft", "--prune=1.day.ago")
    with _held(clone):
        _drop_refs(repository, before)


def _drop_refs(repository: Repository, before: float) -> None:
    """The newest stays, however old: without it, the next fetch would bring all history again."""
    listing = repository.run(
        "for-each-ref", "--sort=-committerdate", "--format=%(refname) %(committerdate:unix)"
    )
    refs = (row.split(" ") for row in listing.text.splitlines()[1:])
    orders = "".join(f"delete {ref}\n" for ref, made in refs if int(made or 0) < before)
    repository.run("update-ref", "--stdin", stdin=orders.encode())


@contextmanager
def _held(clone: Path) -> Iterator[float]:
    """Gives the time of the last use, as each fetch rewrites the lock file."""
    path = clone.with_suffix(".lock")
    with path.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield path.stat().st_mtime
