"""The App, its installations, tokens, and who one is."""

from functools import partial

from tests.fake_github.api import route
from tests.fake_github.auth import LEVELS
from tests.fake_github.payloads import accounts
from tests.fake_github.payloads.repositories import repository
from tests.fake_github.refusals import Refusal, first, not_found


@route("GET", "/app", "app")
def get_app(call):
    github = call.github
    return {**accounts.app(github, github.app), "installations_count": len(github.installations)}


@route("GET", "/app/installations", "app")
def list_installations(call):
    installations = list(call.github.installations.values())
    return call.page(installations, partial(accounts.installation, call.github))


@route("GET", "/app/installations/<int:number>", "app")
def get_installation(call, number):
    return accounts.installation(call.github, _installation(call, number))


@route("GET", "~/installation", "app")
def get_repository_installation(call):
    if call.repo.installation is None:
        raise not_found()
    return accounts.installation(call.github, call.repo.installation)


@route("POST", "/app/installations/<int:number>/access_tokens", "app")
def create_token(call, number):
    installation = _installation(call, number)
    granted = installation.permissions
    permissions = {"metadata": "read", **(call.body.get("permissions") or granted)}
    if any(LEVELS[level] > LEVELS[granted.get(name)] for name, level in permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    repositories = _narrowed(call, installation)
    token = call.github.tokens.for_installation(installation, permissions, repositories)
    return 201, {
        "token": token,
        "expires_at": accounts.timestamp(call.github.tokens.holder(token).expires_at),
        "permissions": permissions,
        "repository_selection": "selected",
        **({"repositories": list(map(repository, repositories))} if repositories else {}),
    }


@route("GET", "/installation/repositories")
def list_repositories(call):
    if call.caller.installation is None:
        raise Refusal(403, "You must authenticate with an installation access token.")
    repositories = list(filter(call.caller.belongs_to, call.caller.installation.repositories))
    return call.counted_page("repositories", repositories, repository)


@route("GET", "/user")
def get_authenticated_user(call):
    if call.login is None:
        raise Refusal(401, "Requires authentication")
    if call.caller.installation:
        raise Refusal(403, "Resource not accessible by integration")
    return accounts.profile(call.github, call.login)


@route("GET", "/users/<login>")
def get_user(call, login):
    return accounts.profile(call.github, login)


@route("GET", "/rate_limit")
def get_rate_limit(call):
    names = ("Limit", "Remaining", "Reset", "Used")
    rate = {name.lower(): int(call.headers[f"X-RateLimit-{name}"]) for name in names}
    return {"rate": rate, "resources": {"core": rate, "search": rate}}


def _installation(call, number):
    return first(each for each in list(call.github.installations.values()) if each.id == number)


def _narrowed(call, installation):
    wanted = [name.lower() for name in call.body.get("repositories", [])]
    wanted += call.body.get("repository_ids", [])
    known = {
        key: each for each in installation.repositories for key in (each.id, each.name.lower())
    }
    if any(key not in known for key in wanted):
        message = "There is at least one repository that does not exist or is not accessible to the parent installation."
        raise Refusal(422, message)
    return [known[key] for key in wanted] or None
