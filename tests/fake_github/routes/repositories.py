"""A repository, its collaborators and its branches."""

from tests.fake_github.api import route
from tests.fake_github.payloads import accounts, commits, repositories
from tests.fake_github.refusals import Refusal

_BASE_ROLES = {"maintain": "write", "triage": "read"}


@route("GET", "~", "metadata:read")
def get_repository(call):
    return repositories.full(call.repo)


@route("GET", "~/collaborators/<login>/permission", "metadata:read")
def get_permission(call, login):
    repo, caller = call.repo, call.caller
    if not (caller.belongs_to(repo) if caller.installation else repo.can_push(call.login)):
        raise Refusal(403, "Must have push access to view collaborator permission.")
    role = repo.role(login) or ("" if repo.private else "read")
    return {
        "permission": _BASE_ROLES.get(role, role or "none"),
        "role_name": role,
        "user": {**accounts.user(call.github, login), "role_name": role},
    }


@route("GET", "~/branches", "contents:read")
def list_branches(call):
    repo, wanted = call.repo, call.query.get("protected", "").lower()
    branches = [
        {"name": name, "commit": _pointer(repo, sha), "protected": repo.is_protected(name)}
        for name, sha in repo.branches.items()
        if wanted in ("", str(repo.is_protected(name)).lower())
    ]
    return call.page(branches, dict)


@route("GET", "~/branches/<path:name>", "contents:read")
def get_branch(call, name):
    repo, url = call.repo, f"{call.repo.url}/branches/{name}"
    sha = repo.branches.get(name)
    if sha is None:
        raise Refusal(404, "Branch not found")
    return {
        "name": name,
        "commit": commits.commit(repo, repo.store.show(sha)),
        "protected": repo.is_protected(name),
        "protection": {"enabled": repo.is_protected(name)},
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": f"{repo.html_url}/tree/{name}"},
    }


def _pointer(repo, sha):
    return {"sha": sha, "url": f"{repo.url}/commits/{sha}"}
