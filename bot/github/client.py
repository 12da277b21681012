"""One repository on GitHub, as one job sees it."""

import re
from functools import cached_property
from typing import Any, Self
from urllib.parse import quote

from github import Auth

from bot.errors import how_to_permit
from bot.github.api import Api
from bot.github.credentials import AppCredentials, Credentials, WorkflowCredentials
from bot.github.effects import Effect, effect_of
from bot.github.model import Repo
from bot.github.refusals import NotFound, Refused, Unauthorized

_ALSO_WRITTEN = re.compile(r"(checks|contents|issues|pull-requests): read")


class GitHub(Api):
    """Paths are relative to the repository: `github.get("/pulls/12")`."""

    def __init__(
        self, credentials: Credentials, repo: str, installed_on: str | None = None
    ) -> None:
        self.name = repo
        self._credentials = credentials
        self._installed_on = installed_on or repo
        self.effects: list[Effect] = []  # all that its job has done so far
        super().__init__(credentials.api_url, _Bearer(self))

    @property
    def login(self) -> str:
        """Sheriff's own."""
        return self._credentials.login

    def is_own(self, login: str) -> bool:
        """Whether Sheriff has that login, or had it before its workflow got another token."""
        return login == self.login or login in self._credentials.former_logins

    @property
    def is_app(self) -> bool:
        return isinstance(self._credentials, AppCredentials | WorkflowCredentials)

    @property
    def has_workflow_token(self) -> bool:
        return isinstance(self._credentials, WorkflowCredentials)

    @property
    def can_sign(self) -> bool:
        """Whether GitHub would sign the commits that it makes through the API."""
        return self.is_app

    @cached_property
    def repo(self) -> Repo:
        with self.reusing(self._installed_on):  # nearly every job asks, and it hardly ever changes
            return Repo.model_validate(self.get(""))

    def token(self) -> str | None:
        return self._credentials.token(self._installed_on)

    def elsewhere(self, repo: str) -> Self:
        """Another repository, an upstream say, read with this one's token."""
        return type(self)(self._credentials, repo, self._installed_on)

    def can_write(self, login: str) -> bool:
        try:
            access = self.get(f"/collaborators/{quote(login, safe='')}/permission")
        except NotFound:
            return False
        return access["permission"] in ("admin", "write")  # maintain reads as write

    def _call(
        self, verb: str, path: str, query: dict[str, Any] | None = None, body: Any = None
    ) -> tuple[dict[str, Any], Any]:
        url = path if path.startswith("http") else f"/repos/{self.name}{path}"
        try:
            answer = super()._call(verb, url, query, body)
        except Unauthorized:  # a 401 did nothing, so even a write can be sent again
            self._credentials.forget(self._installed_on)
            answer = super()._call(verb, url, query, body)
        except Refused as refusal:
            if not (refusal.lacks_permission and refusal.needs and self.has_workflow_token):
                raise
            remedy = how_to_permit(*(_ALSO_WRITTEN.sub(r"\1: write", e) for e in refusal.needs))
            raise Refused(refusal.status, refusal.reason, refusal.needs, remedy) from refusal
        if verb != "GET" and (effect := effect_of(verb, path, body, answer[1])):
            self.effects.append(effect)
        return answer


class _Bearer(Auth.Auth):
    """Asks for the token at each call, as it may expire in the middle of a job."""

    token_type = "Bearer"

    def __init__(self, github: GitHub) -> None:
        self._github = github

    @property
    def token(self) -> str:
        return self._github.token() or ""

    def authentication(self, headers: dict[str, str]) -> None:
        if token := self.token:
            headers["Authorization"] = f"{self.token_type} {token}"
