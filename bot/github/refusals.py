"""GitHub's failures, sorted into "later" and "no"."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import requests
import urllib3
from github import GithubException

from bot.errors import BadInput, RateLimited, TryLater


class Refused(BadInput):
    """GitHub said no, and would say so again."""

    def __init__(
        self, status: int, reason: str, needs: Sequence[str] = (), remedy: str | None = None
    ) -> None:
        self.status, self.reason = status, reason
        self.needs = needs  # the permissions that GitHub asks for, as a workflow writes them
        said = f"GitHub answered {status}: {reason.rstrip('.')}."
        super().__init__(" ".join(filter(None, (said, remedy or self._remedy))))

    @property
    def lacks_permission(self) -> bool:
        """And is not about something locked, or archived."""
        return self.status == 403 and "not accessible" in self.reason

    @property
    def _remedy(self) -> str | None:
        if "not permitted to create or approve pull requests" in self.reason:
            return "Allow it under Settings, Actions, General, Workflow permissions, and ask again."
        return "Grant the App the permission that it lacks." if self.lacks_permission else None


class NotFound(Refused):
    """404, or 410 for what has expired."""


class Unauthorized(TryLater):
    """The token has expired, or was never good."""


class ServerError(TryLater):
    """A status of 500 or more."""


@contextmanager
def sorted_failures() -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        raise _meaning(error) from error
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        # The message may hold a signed URL.
        raise TryLater(f"GitHub could not be reached ({type(error).__name__}).") from None


def _meaning(error: GithubException) -> Exception:
    status, reason, headers = error.status, _reason(error.data), error.headers or {}
    if status == 429 or (status == 403 and ("rate limit" in reason or "retry-after" in headers)):
        return _rate_limit(headers)
    if "submitted too quickly" in reason:  # a limit on creating things, which comes as a 422
        return _rate_limit(headers)
    if status >= 500:
        return ServerError(f"GitHub answered {status}.")
    if status == 401:
        return Unauthorized(f"GitHub did not accept Sheriff's credentials: {reason}.")
    accepted = re.findall(r"(\w+)=(\w+)", headers.get("x-accepted-github-permissions", ""))
    needs = list(dict.fromkeys(f"{name.replace('_', '-')}: {level}" for name, level in accepted))
    return (NotFound if status in (404, 410) else Refused)(status, reason, needs)


def _reason(data: Any) -> str:
    if not isinstance(data, dict):
        return "no reason given"
    details = (e.get("message") if isinstance(e, dict) else e for e in data.get("errors", ()))
    return ": ".join(filter(None, [data.get("message"), *details])) or "no reason given"


def _rate_limit(headers: dict[str, str]) -> RateLimited:
    if "retry-after" in headers:
        return RateLimited(max(float(headers["retry-after"]), 1))
    if headers.get("x-ratelimit-remaining") == "0":
        return RateLimited(max(float(headers["x-ratelimit-reset"]) - time.time(), 0) + 1)
    return RateLimited(60, stated=False)
