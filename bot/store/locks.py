"""Locks that hold across machines, and that their holder's death frees."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bot.errors import Wait
from bot.store.database import Database

_PATIENCE = 10
_POLL_SECONDS = 0.05


@contextmanager
def held(database: Database, name: str, patience: float = _PATIENCE) -> Iterator[None]:
    """One holder at a time, who may take it again. Raises Wait if it stays busy."""
    holder, deadline = threading.get_ident(), time.monotonic() + patience
    if database.locks.holder(name) == holder:
        yield
        return
    while not database.locks.take(name, holder):
        if time.monotonic() >= deadline:
            raise Wait(f"Another job is working on {name}.", seconds=_PATIENCE)
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        database.locks.release(name)
