"""The link that opens /setup. Its token is a file, so that every process agrees on it."""

import fcntl
import hashlib
import hmac
import os
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import jwt

from bot.config.stored import create_private
from bot.errors import BadInput
from bot.github.permissions import Use
from bot.setup.plan import SetupPlan

_TOKEN = "setup-token"
_KEY = "setup-key"  # outlives a restart, or an App that GitHub has just made would lose its key
_HOUR = 3600  # which is also as long as GitHub gives to finish


@dataclass(frozen=True)
class Invitation:
    token: str = field(repr=False)
    key: str = field(repr=False)
    expires_at: float

    @classmethod
    def standing(cls, data: Path) -> Self:
        """The one that is out already, even if it has expired; or else a new one."""
        token, key = (_secret_in(data / name) for name in (_TOKEN, _KEY))
        return cls(token, key, (data / _TOKEN).stat().st_mtime + _HOUR)

    @classmethod
    def renewed(cls, data: Path) -> Self:
        (data / _TOKEN).unlink(missing_ok=True)
        return cls.standing(data)

    @classmethod
    def claim(cls, data: Path) -> bool:
        """Whether this process, of all gunicorn's workers, is the one to print the link."""
        _secret_in(data / _KEY)
        held = os.open(data / _KEY, os.O_RDWR)  # and locked for as long as the process lives
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(held)
            return False
        return True

    @staticmethod
    def withdraw(data: Path) -> None:
        for name in (_TOKEN, _KEY):
            (data / name).unlink(missing_ok=True)

    def admits(self, token: str) -> bool:
        return hmac.compare_digest(token.encode(), self.token.encode()) and self._is_current

    def seal(self, plan: SetupPlan) -> str:
        """A `state` for GitHub to hand back. Only the token's holder can come by one."""
        answers = {"address": plan.address, "added": plan.added, "uses": plan.uses}
        origin = {"link": self._digest, "exp": int(self.expires_at + _HOUR)}
        return jwt.encode(answers | origin, self.key, "HS256")

    def unseal(self, state: str, listed: Iterable[str]) -> SetupPlan | None:
        try:
            sealed = jwt.decode(state, self.key, ["HS256"])
        except jwt.PyJWTError:
            return None
        uses = tuple(map(Use, sealed["uses"]))
        return SetupPlan(sealed["address"], tuple(sealed["added"]), tuple(listed), uses)

    def issued(self, state: str) -> bool:
        """Whether a state that unseals came from this very link, and the link still works."""
        return jwt.decode(state, self.key, ["HS256"])["link"] == self._digest and self._is_current

    @property
    def _is_current(self) -> bool:
        return time.time() < self.expires_at

    @property
    def _digest(self) -> str:
        return hashlib.sha256(self.token.encode()).hexdigest()[:16]


def _secret_in(file: Path) -> str:
    if not file.exists():
        create_private(file, secrets.token_urlsafe(32))
    if file.stat().st_uid == os.geteuid() and (secret := file.read_text().strip()):
        return secret
    raise BadInput(f"{file} is another user's, or empty. Delete it, or set SHERIFF_DATA.")
