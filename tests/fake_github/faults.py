"""Failures on request, and both kinds of rate limit."""

import contextlib
import math
import re
import threading
import time
from dataclasses import dataclass, field
from http import HTTPStatus

from tests.fake_github.refusals import Refusal

_HOURLY = 5000


@dataclass
class Fault:
    method: str
    path: str
    status: int
    times: float
    after_write: bool
    headers: dict
    message: str | None
    when: object
    hits: int = 0
    _lock: object = field(default_factory=threading.Lock, repr=False)

    def cancel(self):
        self.times = 0

    def strikes(self, method, path):
        wanted = self.method in ("*", method) and re.search(self.path, path)
        if not (wanted and self.hits < self.times and (self.when is None or self.when())):
            return False
        with self._lock:  # not held around `when`, which may itself act on GitHub
            struck = self.hits < self.times
            self.hits += struck
        return struck

    def refusal(self):
        message = self.message or HTTPStatus(self.status).phrase
        return Refusal(self.status, message, headers=self.headers)


@dataclass
class _Budget:
    reset: int = field(default_factory=lambda: int(time.time()) + 3600)
    used: int = 0
    blocked_until: float = 0
    refusal: object = None


class Faults:
    def __init__(self):
        self._lock = threading.Lock()
        self._faults = []
        self._budgets = {}

    def add(self, fault):
        self._faults.append(fault)
        return fault

    def clear(self):
        with self._lock:
            self._faults.clear()
            self._budgets.clear()

    @contextlib.contextmanager
    def around(self, method, path):
        fault = next((each for each in list(self._faults) if each.strikes(method, path)), None)
        if fault is None:
            yield
            return
        if fault.after_write:
            with contextlib.suppress(Refusal):
                yield
        raise fault.refusal()

    def exhaust(self, account, seconds, status):
        reset = math.ceil(time.time() + seconds)
        message = f"API rate limit exceeded for {account}."
        self._budgets[account] = _Budget(reset, _HOURLY, reset, lambda: Refusal(status, message))

    def throttle(self, account, seconds, status, retry_after):
        budget = self._budgets.setdefault(account, _Budget())
        message = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."

        def refusal():
            wait = {"Retry-After": str(math.ceil(budget.blocked_until - time.time()))}
            return Refusal(status, message, headers=wait if retry_after else {})

        budget.blocked_until, budget.refusal = time.time() + seconds, refusal

    def spend(self, caller):
        """Count a call, and give its rate-limit headers. Only a test makes a limit bite."""
        account = caller.installation.account if caller.installation else caller.login
        with self._lock:
            budget = self._budgets.get(account)
            if budget is None or budget.reset <= time.time():
                budget = self._budgets[account] = _Budget()
            blocked = time.time() < budget.blocked_until
            if not blocked:
                budget.used = min(budget.used + 1, _HOURLY - 1)
        headers = {
            "X-RateLimit-Limit": str(_HOURLY),
            "X-RateLimit-Remaining": str(_HOURLY - budget.used),
            "X-RateLimit-Used": str(budget.used),
            "X-RateLimit-Reset": str(budget.reset),
            "X-RateLimit-Resource": "core",
        }
        if blocked:
            refusal = budget.refusal()
            refusal.headers |= headers
            raise refusal
        return headers
