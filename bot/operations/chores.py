"""Work that comes round again and again, and that one worker does for all."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from bot.errors import BadInput, TryLater, Wait
from bot.store import chores, locks
from bot.store.database import Database

log = logging.getLogger(__name__)


@dataclass
class SharedChore:
    """Call it often. It acts when due, and on its first call: Sheriff may have been down."""

    database: Database
    name: str
    seconds: float
    act: Callable[[float], None]  # takes the time
    _is_new: bool = True

    def __call__(self) -> None:
        with suppress(Wait), locks.held(self.database, f"chore {self.name}", patience=0):
            now, is_new, self._is_new = time.time(), self._is_new, False
            if is_new or now >= (chores.last_done(self.database, self.name) or 0) + self.seconds:
                self._do(now)

    def _do(self, now: float) -> None:
        chores.note_done(self.database, self.name, now)
        try:
            self.act(now)
        except (BadInput, TryLater) as trouble:
            log.warning("Could not %s: %s", self.name, trouble)
            if isinstance(trouble, Wait):
                chores.note_done(self.database, self.name, now + trouble.seconds)
