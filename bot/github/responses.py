"""What GitHub last answered to each read. If it would say the same again, that costs no budget."""

import json
import threading
import time
import zlib
from dataclasses import dataclass, replace
from typing import Any, Self

from cachetools import LRUCache

REUSE_SECONDS = 300
_MOST_BYTES = 32 * 2**20

Headers = dict[str, str]


@dataclass(frozen=True)
class Response:
    headers: Headers
    packed: bytes
    version: str | None  # the reader's name for the state of things that it answers for
    checked_at: float

    @classmethod
    def of(cls, headers: Headers, data: Any, version: str | None) -> Self:
        kept: Headers = {name: headers[name] for name in ("etag", "link") if name in headers}
        return cls(kept, zlib.compress(json.dumps(data).encode(), 1), version, time.monotonic())

    @property
    def data(self) -> Any:
        return json.loads(zlib.decompress(self.packed))

    def confirmed(self, version: str | None) -> Self:
        return replace(self, version=version, checked_at=time.monotonic())

    def answers_for(self, version: str | None) -> bool:
        is_recent = time.monotonic() - self.checked_at < REUSE_SECONDS
        return version is not None and version == self.version and is_recent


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
