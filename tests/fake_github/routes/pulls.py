"""Pull requests, what is in them, and their reviews."""

from functools import partial

from tests.fake_github.api import route
from tests.fake_github.payloads import accounts, commits
from tests.fake_github.payloads import pulls as payloads
from tests.fake_github.refusals import Refusal, invalid, not_found
from tests.fake_github.routes.issues import apply_edit, in_state, ordered, writable
from tests.fake_github.state.pulls import Pull

_READ, _WRITE = "pull_requests:read", "pull_requests:write"
_MOST_COMMITS, _MOST_FILES = 250, 3000


@route("GET", "~/pulls", _READ)
def list_pulls(call):
    pulls = in_state(call, call.repo.pulls)
    pulls = [pull for pull in pulls if call.query.get("base") in (None, pull.base_ref)]
    owner, colon, branch = call.query.get("head", "").partition(":")
    if colon:  # GitHub ignores a head without its owner
        wanted = (owner.lower(), branch)
        pulls = [pull for pull in pulls if (pull.head_repo.owner.lower(), pull.head_ref) == wanted]
    direction = "desc" if call.query.get("sort", "created") == "created" else "asc"
    return call.page(ordered(call, pulls, direction), payloads.listed)


@route("POST", "~/pulls", _WRITE)
def create_pull(call):
    repo = call.repo
    title, head, base = call.required("title", "head", "base")
    owner, _, branch = head.rpartition(":")
    source = call.github.repositories.get(f"{owner or repo.owner}/{repo.name}".lower())
    if source is None or repo not in (source, source.parent):
        raise invalid("PullRequest", "invalid", field="head")
    body, draft = call.body.get("body"), call.body.get("draft", False)
    pull = Pull(repo, title, body, call.login, source, branch, base, draft)
    pull.publish()
    return 201, payloads.pull(pull)


@route("GET", "~/pulls/<int:number>", "pull_requests|contents:read")
def get_pull(call, number):
    return payloads.pull(call.repo.pull(number))


@route("PATCH", "~/pulls/<int:number>", _WRITE)
def edit_pull(call, number):
    pull = call.repo.pull(number)
    if "base" in call.body:
        pull.retarget(call.body["base"], call.login)
    apply_edit(call, pull)
    return payloads.pull(pull)


@route("GET", "~/pulls/<int:number>/commits", _READ)
def list_commits(call, number):
    listed = call.repo.pull(number).comparison.commits[:_MOST_COMMITS]
    return call.page(listed, partial(commits.commit, call.repo))


@route("GET", "~/pulls/<int:number>/files", _READ)
def list_files(call, number):
    pull = call.repo.pull(number)
    listed = pull.comparison.changes[:_MOST_FILES]
    return call.page(listed, partial(commits.file, call.repo, pull.head_sha))


@route("GET", "~/pulls/<int:number>/merge", _READ)
def is_merged(call, number):
    if not call.repo.pull(number).merged:
        raise not_found()
    return 204, None


@route("PUT", "~/pulls/<int:number>/merge", "contents:write")
def merge(call, number):
    pull = call.repo.pull(number)
    if call.body.get("sha", pull.head_sha) != pull.head_sha:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    latest = {e.name: e.conclusion for e in call.repo.check_runs if e.head_sha == pull.head_sha}
    for name in sorted(call.repo.required_checks):
        if latest.get(name) not in ("success", "neutral", "skipped"):
            state = "failing" if latest.get(name) else "expected"
            raise Refusal(405, f'Required status check "{name}" is {state}.')
    message = "\n\n".join(call.given("commit_title", "commit_message").values())
    sha = pull.merge(call.body.get("merge_method", "merge"), call.login, message)
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@route("GET", "~/pulls/<int:number>/requested_reviewers", _READ)
def list_requested_reviewers(call, number):
    logins = call.repo.pull(number).requested_reviewers
    return {"users": [accounts.user(call.github, login) for login in logins], "teams": []}


@route("POST", "~/pulls/<int:number>/requested_reviewers", _WRITE)
def request_reviewers(call, number):
    pull, logins = call.repo.pull(number), call.body.get("reviewers", [])
    if pull.author in logins:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if not all(map(call.repo.role, logins)) or call.body.get("team_reviewers"):
        message = f"Reviews may only be requested from collaborators. One or more of the users or teams you specified is not a collaborator of the {call.repo.full_name} repository."
        raise Refusal(422, message)
    for login in logins:
        pull.request_review(login, call.login)
    return 201, payloads.listed(pull)


@route("GET", "~/pulls/<int:number>/reviews", _READ)
def list_reviews(call, number):
    return call.page(call.repo.pull(number).reviews, payloads.review)


@route("POST", "~/pulls/<int:number>/reviews", _WRITE)
def create_review(call, number):
    pull = writable(call, call.repo.pull(number))
    state = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}
    event, body = call.required("event", "body")
    review = pull.review(call.login, state[event], body, call.body.get("comments", ()))
    review.commit = call.body.get("commit_id", review.commit)
    return payloads.review(review)
