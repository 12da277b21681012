"""Who Sheriff is on GitHub: an App, a machine account, or the holder of a workflow's token."""

from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from typing import Any, Protocol

import jwt
from github import Auth
from jwt.algorithms import RSAAlgorithm

from bot.config.environment import Environment
from bot.errors import BadInput, TryLater
from bot.github.api import Api
from bot.github.refusals import NotFound, Unauthorized

_MARGIN = timedelta(minutes=10)  # enough for a long fetch that starts on an old token


class Credentials(Protocol):
    former_logins: frozenset[str]

    @property
    def api_url(self) -> str: ...

    @property
    def login(self) -> str: ...

    def token(self, repo: str) -> str | None: ...

    def forget(self, repo: str) -> None:
        """Drop a token that GitHub has refused."""


def credentials_from(environment: Environment) -> Credentials:
    if environment.app_id and environment.private_key:
        return AppCredentials(environment.api_url, environment.app_id, environment.private_key)
    is_installations = (environment.token or "").startswith("ghs_")
    kind = WorkflowCredentials if is_installations else TokenCredentials
    return kind(environment.api_url, environment.token)


class AppCredentials:
    def __init__(self, api_url: str, app_id: str, private_key: str) -> None:
        self.api_url = api_url
        self.former_logins = frozenset[str]()
        self._tokens: dict[str, tuple[str, datetime]] = {}
        try:
            # Given the text, PyGithub checks the key anew at each call, at many times the cost.
            key: Any = RSAAlgorithm(RSAAlgorithm.SHA256).prepare_key(private_key)
            sign = partial(jwt.encode, key=key, algorithm="RS256")
            self._auth = Auth.AppAuth(app_id, sign_func=sign)
            self._auth.create_jwt()
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError) as error:
            raise BadInput(
                "The App's private key can't be used. Give the whole .pem file that GitHub "
                "generated, in GITHUB_PRIVATE_KEY_FILE or GITHUB_PRIVATE_KEY."
            ) from error

    @cached_property
    def login(self) -> str:
        try:
            return f"{self.as_app().get('/app')['slug']}[bot]"
        except NotFound as error:
            raise BadInput(
                f"GitHub knows no App with the id {self._auth.app_id}. "
                "Check GITHUB_APP_ID and GITHUB_API_URL."
            ) from error
        except Unauthorized as error:
            raise Unauthorized(
                f"{error} Check that the private key is this App's, and that the clock is right."
            ) from error

    def as_app(self) -> Api:
        """For the calls that concern the App itself, and no installation."""
        return Api(self.api_url, self._auth)

    def token(self, repo: str) -> str:
        held = self._tokens.get(repo)
        if held is None or held[1] - datetime.now(UTC) < _MARGIN:
            held = self._tokens[repo] = self._new_token(repo)
        return held[0]

    def forget(self, repo: str) -> None:
        self._tokens.pop(repo, None)

    def _new_token(self, repo: str) -> tuple[str, datetime]:
        app = self.as_app()
        try:
            installation = app.get(f"/repos/{repo}/installation")
        except NotFound as error:
            # Asking for the login first tells a wrong id from a missing installation.
            raise BadInput(f"{self.login} is not installed on {repo}. Install it there.") from error
        granted = app.post(f"/app/installations/{installation['id']}/access_tokens")
        return granted["token"], datetime.fromisoformat(granted["expires_at"])


class TokenCredentials:
    """A machine account. With no token at all, it reads what is public."""

    def __init__(self, api_url: str, token: str | None) -> None:
        self.api_url = api_url
        self.former_logins = frozenset[str]()
        self._token = token

    @cached_property
    def login(self) -> str:
        if self._token is None:
            raise TryLater("Sheriff has no credentials: set GITHUB_APP_ID and its private key.")
        return str(Api(self.api_url, Auth.Token(self._token)).get("/user")["login"])

    def token(self, repo: str) -> str | None:
        return self._token

    def forget(self, repo: str) -> None:
        """There is no other token to be had."""


class WorkflowCredentials(TokenCredentials):
    """One installation's token: a workflow's GITHUB_TOKEN, or an App's that a step has made."""

    @cached_property
    def login(self) -> str:
        """`/user` refuses such a token."""
        api = Api(self.api_url, Auth.Token(self._token or ""))
        login: str = api.graphql("query { viewer { login } }")["viewer"]["login"]
        return f"{login.removesuffix('[bot]')}[bot]"
