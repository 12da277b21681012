"""One change to a repository at a time, and the wait for the webhooks that it causes."""

import contextlib
import functools
import threading


class Turns:
    def __init__(self):
        self._lock = threading.RLock()
        self._depth = 0
        self.last_delivery = None

    @contextlib.contextmanager
    def take(self, wait):
        with self._lock:
            if self._depth == 0:
                self.last_delivery = None
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
            sent = self.last_delivery if self._depth == 0 else None
        if wait and sent:  # outside the lock: the receiver may call the API before it answers
            sent.result()


def action(method):
    """Called by a test, the method returns once its webhooks are answered; by a route, at once."""

    @functools.wraps(method)
    def act(self, *arguments, **options):
        with getattr(self, "repo", self).acting():
            return method(self, *arguments, **options)

    return act
