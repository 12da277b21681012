"""From an HTTP request to a route and back: credentials, permissions, paging, the contract."""

import contextlib
import json
import math
from dataclasses import dataclass
from urllib.parse import urlencode

from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map, Rule
from werkzeug.wrappers import Response

from tests.fake_github.refusals import Refusal, not_found

PREFIX = "/api/v3"
_VERSIONS = ("2022-11-28", "2026-03-10")
_routes = Map(strict_slashes=False, merge_slashes=False)


def route(method, path, needs=None):
    """Serve a handler, which returns a body, a (status, body) pair or a `Response`.

    A path that starts with `~` is under a repository, and `needs` is a permission on it, such as
    "contents:read". Elsewhere `needs` is "app" for the App's JWT, or nothing.
    """

    def register(handler):
        rule = path.replace("~", "/repos/<owner>/<repository>")
        _routes.add(Rule(rule, methods=[method], endpoint=(handler, needs)))
        return handler

    return register


@dataclass
class Exchange:
    """A line of `github.requests`. The path of an API call starts after /api/v3."""

    method: str
    path: str
    query: dict
    status: int = 0
    body: object = None
    login: str | None = None


class Call:
    def __init__(self, github, request):
        self.github = github
        self.request = request
        self.query = request.args
        self.body = {}
        self.caller = None
        self.repo = None
        self.headers = {}

    @property
    def login(self):
        return self.caller.login

    def required(self, *keys):
        for key in keys:
            if self.body.get(key) is None:
                raise Refusal(422, f'Invalid request.\n\n"{key}" wasn\'t supplied.')
        return [self.body[key] for key in keys]

    def given(self, *keys):
        return {key: self.body[key] for key in keys if key in self.body}

    def page(self, things, render):
        """The requested page of `things`, with GitHub's Link header."""
        size = min(max(self.query.get("per_page", 30, int), 1), 100)
        number = max(self.query.get("page", 1, int), 1)
        if min(size, len(things)) > self.github.largest_page:
            raise Refusal(502, "Server Error")
        last = math.ceil(len(things) / size)
        links = {"prev": number - 1, "first": 1} if number > 1 else {}
        if number < last:
            links |= {"next": number + 1, "last": last}
        self.link({rel: {"page": page} for rel, page in links.items()})
        return [render(thing) for thing in things[(number - 1) * size : number * size]]

    def counted_page(self, key, things, render):
        return {"total_count": len(things), key: self.page(things, render)}

    def link(self, links):
        if links:
            self.headers["Link"] = ", ".join(
                f'<{self.request.base_url}?{urlencode(self.query.to_dict() | query)}>; rel="{rel}"'
                for rel, query in links.items()
            )


def serve(github, request):
    call = Call(github, request)
    exchange = Exchange(request.method, request.path.removeprefix(PREFIX), request.args.to_dict())
    try:
        answer = _answer(call, exchange)
    except Refusal as refusal:
        answer = refusal.status, refusal.body
        call.headers = {**call.headers, **refusal.headers}
    if isinstance(answer, Response):
        response, body = answer, None
    else:
        status, body = answer if isinstance(answer, tuple) else (200, answer)
        response = Response(_encode(request, body), status, mimetype="application/json")
    response.headers.update(call.headers)
    exchange.status = response.status_code
    _check(github, exchange, body)
    if (exchange.method, exchange.status) == ("GET", 200):
        response.add_etag(weak=True)
        if request.headers.get("If-None-Match") == response.headers["ETag"]:
            headers = {"ETag": response.headers["ETag"], **github.faults.refund(call.caller)}
            response, exchange.status = Response(status=304, headers=headers), 304
    github.requests.append(exchange)
    return response


def _answer(call, exchange):
    github, request = call.github, call.request
    try:
        exchange.body = json.loads(request.get_data() or "null")
    except ValueError:
        raise Refusal(400, "Problems parsing JSON") from None
    call.body = exchange.body or {}
    if request.headers.get("X-GitHub-Api-Version", _VERSIONS[0]) not in _VERSIONS:
        raise Refusal(400, "The version in the X-GitHub-Api-Version header is not supported.")
    call.caller = github.tokens.identify(request)
    exchange.login = call.login
    call.headers |= github.faults.spend(call.caller)
    with github.faults.around(exchange.method, exchange.path):
        try:
            (handler, needs), arguments = _routes.bind("").match(exchange.path, exchange.method)
        except HTTPException:
            github.violations.append(f"{exchange.method} {exchange.path}: no route serves this")
            raise not_found() from None
        if "repository" in arguments:
            call.repo = github.repository(f"{arguments.pop('owner')}/{arguments.pop('repository')}")
        _authorise(call, needs)
        with call.repo.acting(wait=False) if call.repo else contextlib.nullcontext():
            return handler(call, **arguments)


def _authorise(call, needs):
    if needs == "app":
        if not call.caller.is_app:
            raise Refusal(401, "A JSON web token could not be decoded")
    elif call.caller.is_app:
        raise Refusal(401, "Bad credentials")
    elif needs:
        call.caller.require(call.repo, needs)


def _encode(request, body):
    if body is None:
        return ""
    if request.headers.get("X-GitHub-Api-Version") == "2026-03-10":
        body = json.loads(json.dumps(body), object_hook=_without_merge_commit)
    return json.dumps(body)


def _without_merge_commit(node):
    return {key: value for key, value in node.items() if key != "merge_commit_sha"}


def _check(github, exchange, answer):
    if github.contract:
        method, path = exchange.method, exchange.path
        problems = github.contract.check_request(method, path, exchange.query, exchange.body)
        problems += github.contract.check_response(method, path, exchange.status, answer)
        github.violations.extend(f"{method} {path}: {problem}" for problem in problems)
