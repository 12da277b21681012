"""How many of its hourly calls to GitHub an account has left."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

_KEPT_FOR_COMMANDS = 0.1


@dataclass(frozen=True)
class Budget:
    remaining: int
    allowance: int
    resets_at: float

    @classmethod
    def told_by(cls, headers: Mapping[str, str]) -> Self | None:
        """None if this server has no limit, or the call counted against another, like GraphQL's."""
        if headers.get("x-ratelimit-resource") != "core":
            return None
        return cls(
            *(int(headers[f"x-ratelimit-{each}"]) for each in ("remaining", "limit", "reset"))
        )

    def left(self, now: float) -> int:
        return self.remaining if now < self.resets_at else self.allowance

    def is_low(self, now: float) -> bool:
        return self.left(now) < _KEPT_FOR_COMMANDS * self.allowance
