"""One run at a time on each GPU, across all of this user's processes on the machine."""

import fcntl
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

_SECONDS_BETWEEN_TRIES = 1.0


@contextmanager
def hold_gpus(gpus: Sequence[int], on_wait: Callable[[], None]) -> Iterator[None]:
    """Wait for these cards, or for all of them if none is named. A dead holder holds nothing.

    `on_wait` is called throughout the wait, and may raise to give it up.
    """
    folder = Path(tempfile.gettempdir(), f"sheriff-gpus-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # One order for everyone, so that two waiters can't each hold what the other wants.
    locks = [("all", fcntl.LOCK_SH if gpus else fcntl.LOCK_EX)]
    locks += [(str(gpu), fcntl.LOCK_EX) for gpu in sorted(set(gpus))]
    with ExitStack() as held:
        for name, mode in locks:
            file = held.enter_context((folder / name).open("a"))
            while not _take(file, mode):
                on_wait()
                time.sleep(_SECONDS_BETWEEN_TRIES)
        yield


def _take(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
