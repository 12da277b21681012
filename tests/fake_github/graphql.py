"""The little GraphQL that Sheriff sends. As on GitHub, a refusal comes with status 200."""

import json

from werkzeug.wrappers import Response

from tests.fake_github.api import Exchange
from tests.fake_github.payloads import pulls as payloads
from tests.fake_github.refusals import Refusal

PATH = "/api/graphql"


def serve(github, request):
    body, caller = request.get_json(), github.tokens.identify(request)
    with github.faults.around("POST", "/graphql"):
        answer = _answer(github, caller, body)
    github.requests.append(Exchange("POST", "/graphql", {}, 200, body, caller.login))
    return Response(json.dumps(answer), mimetype="application/json")


def _answer(github, caller, body):
    if body["query"] == "query { viewer { login } }":
        return {"data": {"viewer": {"login": caller.login}}}
    if "markPullRequestReadyForReview(input: {pullRequestId: $id})" not in body["query"]:
        github.violations.append(f"POST /graphql: nothing serves {body['query']}")
        return _error("UNPROCESSABLE", "Unknown field")
    id = body["variables"]["id"]
    everything = (pull for repo in list(github.repositories.values()) for pull in repo.pulls)
    pull = next((each for each in everything if payloads.identity_of(each)["node_id"] == id), None)
    if pull is None:
        return _error("NOT_FOUND", f"Could not resolve to a node with the global id of '{id}'")
    try:
        for permission in ("pull_requests:write", "contents:write"):
            caller.require(pull.repo, permission)
    except Refusal:
        return _error("FORBIDDEN", "Resource not accessible by integration")
    with pull.repo.acting(wait=False):
        if pull.draft:
            pull.set_draft(False, caller.login)
    return {"data": {"markPullRequestReadyForReview": {"pullRequest": {"isDraft": False}}}}


def _error(kind, message):
    return {"data": None, "errors": [{"type": kind, "message": message}]}
