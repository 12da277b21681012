"""The App, its installations, and who a request comes from."""

import functools
import secrets
import time
from dataclasses import dataclass, field

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fake_github.refusals import Refusal, not_found

LEVELS = {None: 0, "read": 1, "write": 2}
_PERMISSIONS = {
    "actions": "write",
    "administration": "read",
    "checks": "write",
    "contents": "write",
    "issues": "write",
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "read",
    "workflows": "write",
}
_EVENTS = (
    "issue_comment",
    "issues",
    "merge_group",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "push",
    "workflow_job",
    "workflow_run",
)
_JOB_PERMISSIONS = ("actions", "checks", "contents", "issues", "pull_requests", "statuses")
_JWT_LIFE = 600


@functools.cache
def _key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def private_key():
    return (
        _key()
        .private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        .decode()
    )


@dataclass(eq=False)
class App:
    id: int
    slug: str
    permissions: dict = field(default_factory=lambda: dict(_PERMISSIONS))
    events: set = field(default_factory=lambda: set(_EVENTS))

    @property
    def login(self):
        return f"{self.slug}[bot]"

    @property
    def client_id(self):
        return f"Iv23li{self.id:014}"


@dataclass(eq=False)
class Installation:
    id: int
    account: str
    permissions: dict
    repositories: list = field(default_factory=list)


@dataclass(eq=False)
class Caller:
    """The holder of a token, of the App's JWT (`is_app`), or of nothing (no `login`)."""

    login: str | None = None
    is_app: bool = False
    installation: Installation | None = None
    permissions: dict = field(default_factory=dict)
    repositories: list | None = None  # None: all of the installation's
    expires_at: float = float("inf")

    def belongs_to(self, repo):
        if self.installation:
            narrowed_out = self.repositories is not None and repo not in self.repositories
            return repo in self.installation.repositories and not narrowed_out
        return repo.role(self.login) is not None

    def sees(self, repo):
        return not repo.private or self.belongs_to(repo)

    def may(self, repo, permission, level):
        if level == "read" and not repo.private and permission != "administration":
            return True
        if self.installation:
            return self.belongs_to(repo) and (
                LEVELS[self.permissions.get(permission)] >= LEVELS[level]
            )
        if permission == "administration":
            return repo.role(self.login) == "admin"
        if level == "read" or permission in ("issues", "pull_requests"):
            return self.login is not None and self.sees(repo)
        return repo.can_push(self.login)

    def require(self, repo, needs):
        """`needs` is like "issues|pull_requests:write": any one of the permissions will do."""
        permissions, level = needs.split(":")
        if not self.sees(repo):
            raise not_found()
        if any(self.may(repo, each, level) for each in permissions.split("|")):
            return
        if self.login is None:
            raise Refusal(401, "Requires authentication")
        kind = "integration" if self.installation else "personal access token"
        accepted = "; ".join(f"{each}={level}" for each in permissions.split("|"))
        headers = {"X-Accepted-GitHub-Permissions": accepted}
        raise Refusal(403, f"Resource not accessible by {kind}", headers=headers)


class Tokens:
    def __init__(self, app):
        self._app = app
        self._callers = {}
        self.lifetime = 3600

    def for_person(self, login):
        token = f"ghp_{secrets.token_hex(18)}"
        self._callers[token] = Caller(login)
        return token

    def for_installation(self, installation, permissions, repositories):
        parts = (f"eyJ{secrets.token_urlsafe(24)}", *(secrets.token_urlsafe(n) for n in (120, 64)))
        token = f"ghs_{self._app.id}_{'.'.join(parts)}"
        self._callers[token] = Caller(
            self._app.login,
            installation=installation,
            permissions=permissions,
            repositories=repositories,
            expires_at=time.time() + self.lifetime,
        )
        return token

    def for_job(self, repo, declared):
        """A workflow's `GITHUB_TOKEN`, under the `permissions:` that it declares."""
        if isinstance(declared, str):  # read-all or write-all
            declared = dict.fromkeys(_JOB_PERMISSIONS, declared.removesuffix("-all"))
        declared = {"contents": "read"} if declared is None else declared
        permissions = {k.replace("-", "_"): v for k, v in declared.items() if v != "none"}
        permissions["metadata"] = "read"
        token, login = f"ghs_{secrets.token_hex(18)}", "github-actions[bot]"
        installation = Installation(0, login, permissions, [repo])
        self._callers[token] = Caller(login, installation=installation, permissions=permissions)
        return token

    def issued(self):
        """Every token so far, for tests that look for leaks."""
        return list(self._callers)

    def expire(self):
        for caller in list(self._callers.values()):
            if caller.installation and caller.login == self._app.login:
                caller.expires_at = 0

    def holder(self, token):
        caller = self._callers.get(token)
        if caller is None or caller.expires_at <= time.time():
            raise Refusal(401, "Bad credentials")
        return caller

    def identify(self, request):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if not scheme:
            return Caller()
        if scheme.lower() == "basic" and request.authorization:
            return self.holder(request.authorization.password or request.authorization.username)
        if scheme.lower() == "bearer" and token.startswith("eyJ"):
            self._check_jwt(token)
            return Caller(self._app.login, is_app=True)
        return self.holder(token if scheme.lower() in ("bearer", "token") else None)

    def _check_jwt(self, token):
        try:
            options = {"require": ["exp", "iat", "iss"]}
            claims = jwt.decode(token, _key().public_key(), ["RS256"], options=options)
        except jwt.ExpiredSignatureError:
            message = "'Expiration time' claim ('exp') must be a numeric value representing the future time at which the assertion expires"
            raise Refusal(401, message) from None
        except jwt.InvalidTokenError:
            raise Refusal(401, "A JSON web token could not be decoded") from None
        if claims["exp"] > time.time() + _JWT_LIFE:
            raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
        if str(claims["iss"]) not in (str(self._app.id), self._app.client_id):
            raise Refusal(404, "Integration not found")
