"""A GitHub that fails one call in ten, and delivers its webhooks late, twice and out of order."""

import math
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle

from tests.chaos.judge import ONE_CALL_IN
from tests.fake_github.faults import Faults
from tests.fake_github.refusals import Refusal
from tests.fake_github.webhooks import Courier

_BEFORE, _AFTER = "plain 5xx", "5xx after the write"
_PRIMARY, _SECONDARY = "primary rate limits", "secondary rate limits"
_TOO_QUICKLY = "submitted too quickly"
_DISPATCHES_FAILED = 0.4  # there are few of them, and much rides on each
_DUPLICATED = 0.25
_LATEST_DELIVERY = 2  # seconds


class Outages(Faults):
    def __init__(self, random):
        super().__init__()
        self.counts, self._random = Counter(), random
        self._kinds = {
            "reads": cycle([_SECONDARY, _PRIMARY, *[_BEFORE] * 8]),
            "writes": cycle([_AFTER, _BEFORE, _AFTER, _SECONDARY, _AFTER, _TOO_QUICKLY, _PRIMARY]),
            "dispatches": cycle([_AFTER, _BEFORE, _BEFORE, _SECONDARY]),
            "git requests": cycle([_AFTER, _BEFORE]),
        }

    @contextmanager
    def around(self, method, path):
        trouble = self._trouble(method, path)
        if trouble is None:
            yield
            return
        if trouble == _AFTER:
            with suppress(Refusal):
                yield
        raise self._refusal(trouble)

    def _trouble(self, method, path):
        """By chance, but never so seldom that the share falls short."""
        calls = _sort_of(method, path)
        chance = _DISPATCHES_FAILED if calls == "dispatches" else 1 / ONE_CALL_IN
        with self._lock:
            self.counts[calls] += 1
            behind = self.counts[f"failed {calls}"] * ONE_CALL_IN < self.counts[calls]
            if not (behind or self._random.random() < chance):
                return None
            trouble = self._kind(calls, path)
            self.counts.update([f"failed {calls}", trouble])
            return trouble

    def _kind(self, calls, path):
        """Only the API has rate limits, and of git's requests only a push writes."""
        is_api = path.startswith(("/repos/", "/app"))
        return next(self._kinds[calls]) if is_api or path.endswith("/git-receive-pack") else _BEFORE

    def _refusal(self, trouble):
        status = self._random.choice([403, 429])
        if trouble == _SECONDARY:
            message = "You have exceeded a secondary rate limit."
            return Refusal(status, message, headers={"Retry-After": "1"})
        if trouble == _TOO_QUICKLY:
            return Refusal(422, "Validation Failed: was submitted too quickly")
        if trouble == _PRIMARY:
            spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(math.ceil(time.time()))}
            return Refusal(status, "API rate limit exceeded.", headers=spent)
        return Refusal(self._random.choice([500, 502, 503, 504]), "Server Error")


def _sort_of(method, path):
    if ".git/" in path:
        return "git requests"
    return (
        "reads" if method == "GET" else "dispatches" if path.endswith("/dispatches") else "writes"
    )


class UnrulyCourier(Courier):
    def __init__(self, github, random):
        super().__init__(github)
        self.counts, self._random = Counter(), random
        self._threads, self._lock = ThreadPoolExecutor(64, "webhooks"), threading.Lock()
        self._sendings, self._arrived, self._newest = [], set(), 0

    @property
    def under_way(self):
        return sum(not sending.done() for sending in self._sendings)

    def post(self, delivery):
        """Nobody waits for it."""
        with self._lock:
            self._github.deliveries.append(delivery)
            for _ in range(1 + (self._random.random() < _DUPLICATED)):
                delay = self._random.uniform(0, _LATEST_DELIVERY)
                self._sendings.append(self._threads.submit(self._deliver_after, delay, delivery))

    def settle(self):
        for sending in self._sendings:
            sending.result()

    def close(self):
        self._threads.shutdown(cancel_futures=True)

    def _deliver_after(self, delay, delivery):
        time.sleep(delay)
        with self._lock:
            self.counts["deliveries"] += 1
            if delivery.guid in self._arrived:
                self.counts["duplicate deliveries"] += 1
            elif delivery.id < self._newest:
                self.counts["reordered deliveries"] += 1
            self._arrived.add(delivery.guid)
            self._newest = max(self._newest, delivery.id)
        self._deliver(delivery, lost=False)
