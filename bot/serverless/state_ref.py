"""The git ref that holds the state, and the lease by which runs take turns.

Only write access can move a ref, and one outside `refs/heads` starts no workflow. Every push names
the commit that it replaces, so of two runs that race, one loses.
"""

import logging
import threading
import time
import uuid

from pydantic import BaseModel, ValidationError

from bot.errors import BadInput, TryLater
from bot.git.mirror import Mirror
from bot.git.objects import SHERIFF, write_commit, write_tree
from bot.git.rejections import PushRejected
from bot.serverless.state import SavedState

REF, _FILE = "refs/sheriff/state", "state.json"
_LEASE_SECONDS, _RENEWAL_SECONDS = 45, 10
_LONGEST_WAIT, _POLL_SECONDS = 600, 1
_TRIES = 3

log = logging.getLogger(__name__)


class _Content(BaseModel):
    state: SavedState = SavedState()
    holder: str = ""  # so that no two runs make the same commit
    held_until: float = 0


class StateRef:
    def __init__(self, mirror: Mirror) -> None:
        self.is_lost = False  # to another run, which took this one for dead
        self._mirror, self._holder = mirror, uuid.uuid4().hex
        self._commit: str | None = None
        self._state = SavedState()
        self._writing, self._released = threading.RLock(), threading.Event()

    def read(self) -> SavedState:
        return self._fetch().state

    def acquire(self) -> SavedState:
        """Wait for this run's turn. Raises PushRejected if the token may not write."""
        deadline = time.time() + _LONGEST_WAIT
        while time.time() < deadline:
            found = self._fetch()
            if found.held_until > time.time():
                time.sleep(_POLL_SECONDS)
            elif self._swap(found.state, time.time() + _LEASE_SECONDS):
                threading.Thread(target=self._keep_renewing, daemon=True).start()
                return found.state
        raise TryLater(f"Another run has held `{REF}` for {_LONGEST_WAIT // 60} minutes.")

    def save(self, state: SavedState) -> None:
        self._write(state, time.time() + _LEASE_SECONDS)

    def release(self, state: SavedState) -> None:
        self._released.set()
        self._write(state, 0)

    def _keep_renewing(self) -> None:
        while not (self._released.wait(_RENEWAL_SECONDS) or self.is_lost):
            try:
                with self._writing:
                    if not self._released.is_set():
                        self.save(self._state)
            except (BadInput, TryLater) as trouble:
                log.warning("The lease on %s was not renewed. %s", REF, trouble)

    def _write(self, state: SavedState, held_until: float) -> None:
        with self._writing:
            self.is_lost = self.is_lost or not self._swap(state, held_until)
        if self.is_lost:
            raise TryLater("Another run has taken over, as this one was silent for too long.")

    def _fetch(self) -> _Content:
        self._commit = self._mirror.fetch_ref(REF)
        stored = self._mirror.repository.read(self._commit, _FILE) if self._commit else b"{}"
        try:
            return _Content.model_validate_json(stored or b"")
        except ValidationError:
            raise BadInput(
                f"`{REF}` is not as this Sheriff writes it. Upgrade Sheriff, or start afresh with "
                f"`git push origin :{REF}`."
            ) from None

    def _swap(self, state: SavedState, held_until: float) -> bool:
        """False if another run has moved the ref."""
        content = _Content(state=state, holder=self._holder, held_until=held_until)
        repository = self._mirror.repository
        tree = write_tree(repository, _FILE, content.model_dump_json(indent=1).encode())
        commit = write_commit(repository, tree, (), "Keep Sheriff's state", SHERIFF)
        for tries_left in reversed(range(_TRIES)):
            try:
                self._mirror.swap(REF, commit, self._commit)
                break
            except (TryLater, PushRejected) as trouble:
                if (found := self._mirror.fetch_ref(REF)) == commit:  # only the answer was lost
                    break
                if found != self._commit:
                    return False
                if isinstance(trouble, PushRejected) or not tries_left:
                    raise
        self._commit, self._state = commit, state
        return True
