"""The token that opens /setup. It is a file, so that every process, and the next, agrees on it."""

import fcntl
import hmac
import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import jwt

from bot.config.stored import create_private
from bot.errors import BadInput
from bot.github.permissions import Use
from bot.setup.plan import SetupPlan


@dataclass(frozen=True)
class Invitation:
    token: str = field(repr=False)

    @classmethod
    def standing(cls, data: Path) -> Self:
        """The one that is out already, or else a new one."""
        file = _file_in(data)
        if not file.exists():
            create_private(file, secrets.token_urlsafe(32))
        if file.stat().st_uid == os.geteuid() and (token := file.read_text().strip()):
            return cls(token)
        raise BadInput(f"{file} is another user's, or empty. Delete it, or set SHERIFF_DATA.")

    @classmethod
    def claim(cls, data: Path) -> bool:
        """Whether this process, of all gunicorn's workers, is the one to print the link."""
        cls.standing(data)
        held = os.open(_file_in(data), os.O_RDWR)  # and locked for as long as the process lives
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(held)
            return False
        return True

    @staticmethod
    def withdraw(data: Path) -> None:
        _file_in(data).unlink(missing_ok=True)

    def admits(self, token: str) -> bool:
        return bool(token) and hmac.compare_digest(token.encode(), self.token.encode())

    def seal(self, plan: SetupPlan) -> str:
        """A `state` for GitHub to hand back. Only the token's holder can come by one."""
        answers = {"address": plan.address, "added": plan.added, "uses": plan.uses}
        return jwt.encode(answers, self.token, "HS256")

    def unseal(self, state: str, listed: Iterable[str]) -> SetupPlan | None:
        try:
            sealed = jwt.decode(state, self.token, ["HS256"])
        except jwt.PyJWTError:
            return None
        uses = tuple(map(Use, sealed["uses"]))
        return SetupPlan(sealed["address"], tuple(sealed["added"]), tuple(listed), uses)


def _file_in(data: Path) -> Path:
    return data / "setup-token"
