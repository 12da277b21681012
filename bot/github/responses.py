"""What GitHub last answered to each read. If it would say the same again, that costs no budget."""

import json
import threading
import time
import zlib
from dataclasses import dataclass, replace
from typing import Any, Self

from cachetools import LRUCache

REUSE_SECONDS = 300
_MOST_BYTES, _MOST_VERSIONS = 32 * 2**20, 4

Headers = dict[str, str]


@dataclass(frozen=True)
class Response:
    headers: Headers
    packed: bytes
    versions: tuple[str, ...] = ()  # readers' names for the states of things that it answers for
    checked_at: float = 0

    @classmethod
    def of(cls, headers: Headers, data: Any) -> Self:
        kept: Headers = {name: headers[name] for name in ("etag", "link") if name in headers}
        return cls(kept, zlib.compress(json.dumps(data).encode(), 1))

    @property
    def data(self) -> Any:
        return json.loads(zlib.decompress(self.packed))

    def checked(self, version: str | None, earlier: "Response | None") -> Self:
        """It is newer than the `earlier` answer, so it also serves whoever that one served."""
        versions = dict.fromkeys((version, *(earlier.versions if earlier else ())))
        kept = tuple(each for each in versions if each is not None)[:_MOST_VERSIONS]
        return replace(self, versions=kept, checked_at=time.monotonic())

    def answers_for(self, version: str | None) -> bool:
        return version in self.versions and time.monotonic() - self.checked_at < REUSE_SECONDS


def end_of_reuse() -> float:
    """A time by which no answer of now is reused any more. It is the same for minutes on end."""
    return (time.time() // REUSE_SECONDS + 2) * REUSE_SECONDS


class ResponseCache:
    """By address, and only in memory: people's comments and annotations are not masked."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept = LRUCache[str, Response](_MOST_BYTES, lambda each: len(each.packed) + 1000)

    def get(self, address: str) -> Response | None:
        with self._lock:
            return self._kept.get(address)

    def put(self, address: str, response: Response) -> None:
        with self._lock:
            self._kept[address] = response
