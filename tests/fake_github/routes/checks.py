"""Check runs and commit statuses."""

from functools import partial

from tests.fake_github.api import route
from tests.fake_github.payloads import checks as payloads
from tests.fake_github.payloads.repositories import repository
from tests.fake_github.refusals import Refusal, first
from tests.fake_github.routes.commits import resolve
from tests.fake_github.state.checks import CheckRun


@route("POST", "~/check-runs", "checks:write")
def create_check_run(call):
    name, sha = call.required("name", "head_sha")
    check = CheckRun(call.repo, _app(call), resolve(call, sha), name)
    check.publish(call.body)
    return 201, payloads.check_run(check)


@route("GET", "~/check-runs/<int:number>", "checks:read")
def get_check_run(call, number):
    return payloads.check_run(_check_run(call, number))


@route("PATCH", "~/check-runs/<int:number>", "checks:write")
def update_check_run(call, number):
    check = _check_run(call, number)
    if check.app is not _app(call):
        message = f"Invalid app_id `{call.github.app_id}` - check run can only be modified by the GitHub App that created it."
        raise Refusal(403, message)
    check.update(**call.body)
    return payloads.check_run(check)


@route("GET", "~/check-runs/<int:number>/annotations", "checks:read")
def list_annotations(call, number):
    check = _check_run(call, number)
    return call.page(check.annotations, partial(payloads.annotation, check))


@route("GET", "~/commits/<path:revision>/check-runs", "checks:read")
def list_check_runs(call, revision):
    sha, query = resolve(call, revision), call.query
    checks = [each for each in call.repo.check_runs if each.head_sha == sha]
    if query.get("filter") != "all":
        latest = {(each.check_suite_id, each.name): each for each in checks}.values()
        checks = [each for each in checks if each in latest]
    wanted = [
        each
        for each in reversed(checks)
        if query.get("check_name") in (None, each.name)
        and query.get("status") in (None, each.status)
        and query.get("app_id") in (None, str(each.app.id))
    ]
    return call.counted_page("check_runs", wanted, payloads.check_run)


@route("POST", "~/statuses/<sha>", "statuses:write")
def create_status(call, sha):
    context, (state,) = call.body.get("context", "default"), call.required("state")
    details = call.given("description", "target_url")
    status = call.repo.add_status(resolve(call, sha), context, state, call.login, **details)
    return 201, payloads.status(status)


@route("GET", "~/commits/<path:revision>/statuses", "statuses:read")
@route("GET", "~/statuses/<revision>", "statuses:read")
def list_statuses(call, revision):
    return call.page(_statuses(call, resolve(call, revision, 404))[::-1], payloads.status)


@route("GET", "~/commits/<path:revision>/status", "statuses:read")
def get_combined_status(call, revision):
    repo, sha = call.repo, resolve(call, revision, 404)
    latest = list({each.context: each for each in _statuses(call, sha)}.values())
    states = {each.state for each in latest}
    state = "success" if states == {"success"} else "pending"  # no status at all is pending too
    return {
        **call.counted_page("statuses", latest, payloads.status),
        "state": "failure" if states & {"failure", "error"} else state,
        "sha": sha,
        "repository": repository(repo),
        "commit_url": f"{repo.url}/commits/{sha}",
        "url": f"{repo.url}/commits/{sha}/status",
    }


def _app(call):
    if call.caller.installation is None:
        raise Refusal(403, "You must authenticate via a GitHub App.")
    is_workflow = call.login == "github-actions[bot]"
    return call.github.other_app("github-actions") if is_workflow else call.github.app


def _check_run(call, number):
    return first(each for each in call.repo.check_runs if each.id == number)


def _statuses(call, sha):
    return [each for each in call.repo.statuses if each.sha == sha]
