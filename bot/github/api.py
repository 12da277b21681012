"""Calls to GitHub's API, which spend as little of its hourly budget as they can."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import IO, Any, cast
from urllib.parse import parse_qsl, urlencode

import requests
from github import Auth, Github, GithubException
from github.Requester import Requester

from bot.budget import Budget
from bot.errors import InDoubt, RateLimited, TryLater
from bot.github.refusals import Refused, ServerError, Unauthorized, sorted_failures
from bot.github.responses import Headers, Response, ResponseCache

# The next version drops `merge_commit_sha`, which says what landed.
_API_VERSION = "2022-11-28"
_TIMEOUT = 30
_TRIES_AT_A_READ = 3
_SMALLER_PAGE = {100: 50, 50: 25, 25: 5}  # each divides the last, so that no item is skipped

_responses = ResponseCache()


class Api:
    """One caller's connection. PyGithub's is not thread-safe, so no two jobs share one."""

    def __init__(self, url: str, auth: Auth.Auth | None) -> None:
        self.budget: Budget | None = None  # as of the last answer
        self._version: str | None = None
        self._url, self._auth = url, auth

    @cached_property
    def _requester(self) -> Requester:
        return Github(
            auth=self._auth,
            base_url=self._url,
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

    def reusing(self, version: str | None) -> AbstractContextManager[None]:
        """Repeat no read that was made in the last few minutes under the same `version`.

        With None, reads go on as they did outside.
        """
        return self._under(self._version if version is None else version)

    def afresh(self) -> AbstractContextManager[None]:
        return self._under(None)

    @contextmanager
    def _under(self, version: str | None) -> Iterator[None]:
        outer, self._version = self._version, version
        try:
            yield
        finally:
            self._version = outer

    def get(self, path: str, **query: Any) -> Any:
        return self._read(path, query)[1]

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

    def put(self, path: str, **body: Any) -> Any:
        return self._call("PUT", path, body=body)[1]

    def graphql(self, query: str, **variables: Any) -> Any:
        """For what only GraphQL can do. It answers 200 even when it says no."""
        answer = self.post(self._requester.graphql_url, query=query, variables=variables)
        for error in answer.get("errors", ()):
            if error.get("type") in ("RATE_LIMITED", "RATE_LIMIT"):
                raise RateLimited(60, stated=False)
            raise Refused(403 if error.get("type") == "FORBIDDEN" else 422, error["message"])
        return answer.get("data")

    def pages(self, path: str, within: str | None = None, /, **query: Any) -> Iterator[Any]:
        """Every item of a list, fetched as it is read. `within` is the key that wraps the items."""
        query = {"per_page": 100, **query}
        while True:
            headers, page = self._page(path, query)
            yield from page[within] if within else page
            links = requests.utils.parse_header_links(headers.get("link", ""))
            following = [link["url"] for link in links if link.get("rel") == "next"]
            if not following:
                return
            path, _, rest = following[0].partition("?")
            query = dict(parse_qsl(rest))

    @contextmanager
    def download(self, path: str) -> Iterator[IO[bytes]]:
        """Stream a log or an artifact from the signed URL that `path` redirects to."""
        signed_url = self._read(path, {})[0]["location"]
        with sorted_failures(), requests.get(signed_url, stream=True, timeout=_TIMEOUT) as answer:
            if answer.status_code == 429:  # the storage's own limit, which holds up nothing else
                raise TryLater("GitHub's storage answered 429.", seconds=60)
            if not answer.ok:
                raise GithubException(answer.status_code, {"message": answer.reason})
            answer.raw.decode_content = True
            answer.raw.auto_close = False  # so that io's wrappers can read to the end
            yield cast(IO[bytes], answer.raw)

    def _read(self, path: str, query: dict[str, Any]) -> tuple[Headers, Any]:
        """It is repeated at once, or a long job might never have a run without a 502."""
        for _ in range(_TRIES_AT_A_READ - 1):
            with suppress(ServerError):
                return self._call("GET", path, query)
        return self._call("GET", path, query)

    def _page(self, path: str, query: dict[str, Any]) -> tuple[Headers, Any]:
        """A large page may take GitHub too long every time, where a smaller one would not."""
        while smaller := _SMALLER_PAGE.get(size := int(query["per_page"])):
            with suppress(ServerError):
                return self._call("GET", path, query)
            query = query | {"per_page": smaller}
            if "page" in query:
                query["page"] = (int(query["page"]) - 1) * size // smaller + 1
        return self._call("GET", path, query)

    def _call(
        self, verb: str, path: str, query: dict[str, Any] | None = None, body: Any = None
    ) -> tuple[Headers, Any]:
        if verb == "GET":
            return self._unless_known(path, query or {})
        headers, data = self._send(verb, path, body=body)
        # A write to a renamed repository gets a 307, which PyGithub passes off as a success.
        if isinstance(data, dict) and data.get("message") == "Moved Permanently":
            return self._send(verb, headers["location"], body=body)
        return headers, data

    def _unless_known(self, path: str, query: dict[str, Any]) -> tuple[Headers, Any]:
        address = f"{self._url} {path}?{urlencode(query)}"
        known = _responses.get(address)
        if known and known.answers_for(self._version):
            return known.headers, known.data
        condition = {"If-None-Match": known.headers["etag"]} if known else {}
        headers, data = self._send("GET", path, query, condition)
        if known and data is None:  # 304
            _responses.put(address, known.checked(self._version, known))
            return known.headers, known.data
        # A full last page looks just the same once another follows it.
        is_full = isinstance(data, list) and len(data) == int(query.get("per_page", 0)) > 0
        if "etag" in headers and data is not None and not is_full:
            _responses.put(address, Response.of(headers, data).checked(self._version, known))
        return headers, data

    def _send(
        self,
        verb: str,
        path: str,
        query: dict[str, Any] | None = None,
        headers: Headers | None = None,
        body: Any = None,
    ) -> tuple[Headers, Any]:
        with sorted_failures():
            answer = self._requester.requestJsonAndCheck(verb, path, query, headers, input=body)
        self.budget = Budget.told_by(answer[0]) or self.budget
        return answer
