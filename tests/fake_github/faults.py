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
_SPARED = 4000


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

    @property
    def headers(self):
        return {
            "X-RateLimit-Limit": str(_HOURLY),
            "X-RateLimit-Remaining": str(_HOURLY - self.used),
            "X-RateLimit-Used": str(self.used),
            "X-RateLimit-Reset": str(self.reset),
            "X-RateLimit-Resource": "core",
        }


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

    def leave(self, account, calls):
        self._budgets.setdefault(account, _Budget()).used = _HOURLY - calls

    def spend(self, caller):
        """Count a call, and give its rate-limit headers. Only a test makes a limit bite."""
        with self._lock:
            budget = self._budget_of(caller)
            blocked = time.time() < budget.blocked_until
            if not blocked:
                # Long tests would run low, so the last fifth goes only if a test has asked.
                budget.used = (
                    min(budget.used + 1, _HOURLY - 1) if budget.used != _SPARED else _SPARED
                )
        if blocked:
            refusal = budget.refusal()
            refusal.headers |= budget.headers
            raise refusal
        return budget.headers

    def refund(self, caller):
        """A 304 is free."""
        with self._lock:
            budget = self._budget_of(caller)
            budget.used = max(budget.used - 1, 0)
        return budget.headers

    def _budget_of(self, caller):
        account = caller.installation.account if caller.installation else caller.login
        if account not in self._budgets or self._budgets[account].reset <= time.time():
            self._budgets[account] = _Budget()
        return self._budgets[account]
