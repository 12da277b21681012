"""Slows those who guess at the password, and locks nobody out.

To refuse only wrong guesses would slow nothing, since the right one would still show. So after a
few, each of a client's tries waits its turn before it is looked at, right or wrong.
"""

import ipaddress
import threading
import time
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress

from cachetools import TTLCache
from flask import Request

_FREE_GUESSES = 10
_SECONDS_FOR_A_GUESS = 0.5
_FORGOTTEN_AFTER = 3600
_MOST_WAITING = 2  # the server's other threads are for webhooks


class Guesses:
    """The wrong passwords that one web process has lately been given, by client."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wrong: MutableMapping[str, int] = TTLCache(100_000, _FORGOTTEN_AFTER)
        self._tried: MutableMapping[int, bool] = TTLCache(100_000, _FORGOTTEN_AFTER)
        self._waiting: set[str] = set()

    def note_wrong(self, client: str, password: str) -> None:
        with self._lock:
            self._wrong[client] = self._wrong.get(client, 0) + 1
            self._tried[hash((client, password))] = True

    def is_repeat(self, client: str, password: str) -> bool:
        """A script with last month's password learns nothing, and needs no turn."""
        with self._lock:
            return hash((client, password)) in self._tried

    def is_slowed(self, client: str) -> bool:
        with self._lock:
            return self._wrong.get(client, 0) >= _FREE_GUESSES

    @contextmanager
    def turn(self, client: str) -> Iterator[bool]:
        """Gives whether the client may try now."""
        if not self.is_slowed(client):
            yield True
            return
        with self._lock:
            if may_wait := client not in self._waiting and len(self._waiting) < _MOST_WAITING:
                self._waiting.add(client)
        try:
            time.sleep(_SECONDS_FOR_A_GUESS if may_wait else 0)
            yield may_wait
        finally:
            if may_wait:
                self._waiting.remove(client)


def client_of(request: Request) -> str:
    """Its network. Only a proxy nearby is believed about that, and only for the hop that it saw."""
    with suppress(ValueError):
        address = ipaddress.ip_address(request.remote_addr or "127.0.0.1")  # or a Unix socket
        if address.is_private and request.access_route:
            address = ipaddress.ip_address(request.access_route[-1])
        address = getattr(address, "ipv4_mapped", None) or address
        return str(ipaddress.ip_network((address, 32 if address.version == 4 else 64), False))
    return request.remote_addr or ""
