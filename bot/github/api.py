"""Calls to GitHub's API, with its failures sorted into "later" and "no"."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

import requests
import urllib3
from github import Auth, Github, GithubException

from bot.errors import BadInput, InDoubt, RateLimited, TryLater

# The next version drops `merge_commit_sha`, which says what landed.
_API_VERSION = "2022-11-28"
_TIMEOUT = 30
_TRIES_AT_A_READ = 3


class Refused(BadInput):
    """GitHub said no, and would say so again."""

    def __init__(self, status: int, reason: str) -> None:
        lacking = status == 403 and "not accessible" in reason  # and not locked, or archived
        remedy = " Grant the App the permission that it lacks." if lacking else ""
        super().__init__(f"GitHub answered {status}: {reason.rstrip('.')}.{remedy}")
        self.status = status
        self.reason = reason


class NotFound(Refused):
    """404, or 410 for what has expired."""


class Unauthorized(TryLater):
    """The token has expired, or was never good."""


class Api:
    """One caller's connection. PyGithub's is not thread-safe, so no two jobs share one."""

    def __init__(self, url: str, auth: Auth.Auth | None) -> None:
        self._requester = Github(
            auth=auth,
            base_url=url,
            api_version=_API_VERSION,
            timeout=_TIMEOUT,
            user_agent="sheriff-bot",
            # A blind retry can post twice, and a pause holds a thread. Jobs look, then try again.
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def close(self) -> None:
        """Hang up now, and not when the garbage collector comes by. A later call reconnects."""
        self._requester.close()

    def get(self, path: str, **query: Any) -> Any:
        return self._call("GET", path, query=query)[1]

    def post(self, path: str, **body: Any) -> Any:
        try:
            return self._call("POST", path, body=body)[1]
        except (RateLimited, Unauthorized):  # turned away at the door
            raise
        except TryLater as trouble:
            raise InDoubt(str(trouble)) from trouble

    def patch(self, path: str, **body: Any) -> Any:
        return self._call("PATCH", path, body=body)[1]

    def delete(self, path: str) -> None:
        self._call("DELETE", path)

    def mutate(self, mutation: str, **variables: Any) -> None:
        """For what only GraphQL can do. It answers 200 even when it says no."""
        answer = self.post(self._requester.graphql_url, query=mutation, variables=variables)
        for error in answer.get("errors", ()):
            if error.get("type") == "RATE_LIMITED":
                raise RateLimited(60, stated=False)
            raise Refused(403 if error.get("type") == "FORBIDDEN" else 422, error["message"])

    def pages(self, path: str, within: str | None = None, **query: Any) -> Iterator[Any]:
        """Every item of a list, fetched as it is read. `within` is the key that wraps the items."""
        headers, page = self._call("GET", path, query={"per_page": 100, **query})
        while True:
            yield from page[within] if within else page
            links = requests.utils.parse_header_links(headers.get("link", ""))
            following = [link["url"] for link in links if link.get("rel") == "next"]
            if not following:
                return
            headers, page = self._call("GET", following[0])

    @contextmanager
    def download(self, path: str) -> Iterator[IO[bytes]]:
        """Stream a log or an artifact from the signed URL that `path` redirects to."""
        signed_url = self._call("GET", path)[0]["location"]
        with _sorted_failures(), requests.get(signed_url, stream=True, timeout=_TIMEOUT) as answer:
            if answer.status_code == 429:  # the storage's own limit, which holds up nothing else
                raise TryLater("GitHub's storage answered 429.", seconds=60)
            if not answer.ok:
                raise GithubException(answer.status_code, {"message": answer.reason})
            answer.raw.decode_content = True
            answer.raw.auto_close = False  # so that io's wrappers can read to the end
            yield cast(IO[bytes], answer.raw)

    def _call(
        self, verb: str, path: str, query: dict[str, Any] | None = None, body: Any = None
    ) -> tuple[dict[str, Any], Any]:
        with _sorted_failures():
            headers, data = self._send(verb, path, query, body)
            # A write to a renamed repository gets a 307, which PyGithub passes off as a success.
            if isinstance(data, dict) and data.get("message") == "Moved Permanently":
                return self._requester.requestJsonAndCheck(verb, headers["location"], input=body)
            return headers, data

    def _send(
        self, verb: str, path: str, query: dict[str, Any] | None, body: Any
    ) -> tuple[dict[str, Any], Any]:
        """A read is repeated at once, or a long job might never have a run without a 502."""
        for _ in range(_TRIES_AT_A_READ - 1 if verb == "GET" else 0):
            try:
                return self._requester.requestJsonAndCheck(verb, path, query)
            except GithubException as error:
                if error.status < 500:
                    raise
        return self._requester.requestJsonAndCheck(verb, path, query, input=body)


@contextmanager
def _sorted_failures() -> Iterator[None]:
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
    if status >= 500:
        return TryLater(f"GitHub answered {status}.")
    if status == 401:
        return Unauthorized(f"GitHub did not accept Sheriff's credentials: {reason}.")
    return (NotFound if status in (404, 410) else Refused)(status, reason)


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
