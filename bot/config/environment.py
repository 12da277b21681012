"""The settings that come from environment variables: secrets, and where things are."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from pydantic import TypeAdapter, ValidationError

from bot.config import stored
from bot.config.file import Config
from bot.config.policy import Policy
from bot.config.section import RepositoryName
from bot.errors import BadInput

_A_NAME = TypeAdapter(RepositoryName)
_LINK = re.compile(r"(?:https?://[^/]+/|git@[^:]+:|[\w-]+\.[\w.-]+/)([\w-]+/[\w.-]+)", re.I)
_QUOTED = re.compile(r"(['\"])(.*)\1", re.DOTALL)
_MAY_HOLD_QUOTES = ("GITHUB_WEBHOOK_SECRET", "SHERIFF_DASHBOARD_PASSWORD")


@dataclass(frozen=True)
class Environment:
    app_id: str | None
    private_key: str | None = field(repr=False)
    token: str | None = field(repr=False)
    webhook_secret: str | None = field(repr=False)
    api_url: str
    database_url: str = field(repr=False)
    config: Path | None
    data: Path
    dashboard_password: str | None = field(default=None, repr=False)
    repositories: tuple[str, ...] = ()  # watched, though config.yaml may not list them
    model_key: str | None = field(default=None, repr=False)
    is_serverless: bool = False  # the process ends with its work, and its database with it

    @property
    def settings_file(self) -> str:
        """Where the operator's keys are set."""
        return "`.github/sheriff.yaml`" if self.is_serverless else "config.yaml"

    @property
    def has_credentials(self) -> bool:
        return bool(self.app_id or self.token)

    @property
    def secrets(self) -> list[str]:
        """What must never be shown, though it may look like any other word."""
        password = re.search(r"://[^:/@]*:([^@]+)@", self.database_url)
        in_url = (password[1], unquote(password[1])) if password else ()
        known = self.private_key, self.token, self.webhook_secret, self.dashboard_password, *in_url
        return [secret for secret in (*known, self.model_key) if secret]

    def with_stored_app(self) -> Self:
        """For one that was read with no credentials, before /setup stored them."""
        kept = self.read({"SHERIFF_DATA": str(self.data)})
        return replace(
            self,
            app_id=kept.app_id,
            private_key=kept.private_key,
            api_url=kept.api_url,
            webhook_secret=self.webhook_secret or kept.webhook_secret,
            repositories=self.repositories or kept.repositories,
        )

    @classmethod
    def read(cls, variables: Mapping[str, str] = os.environ) -> Self:
        data = data_folder(variables)
        given = _over_stored(_given(variables), data)
        app_id, private_key = given.get("GITHUB_APP_ID"), _private_key(given)
        if bool(app_id) != bool(private_key):
            raise BadInput(
                "A GitHub App needs both GITHUB_APP_ID and GITHUB_PRIVATE_KEY_FILE "
                "(or GITHUB_PRIVATE_KEY), but only one is set."
            )
        return cls(
            app_id=app_id,
            private_key=private_key,
            token=given.get("GITHUB_TOKEN"),
            webhook_secret=given.get("GITHUB_WEBHOOK_SECRET"),
            api_url=_api_url(given.get("GITHUB_API_URL", "https://api.github.com")),
            database_url=database_url(variables),
            config=config_file(variables),
            data=data,
            dashboard_password=given.get("SHERIFF_DASHBOARD_PASSWORD"),
            repositories=_repositories(given.get("SHERIFF_REPOSITORIES", "")),
            model_key=model_key(variables),
        )


def data_folder(variables: Mapping[str, str]) -> Path:
    return Path(_given(variables).get("SHERIFF_DATA", ".sheriff")).expanduser().absolute()


def key_file(variables: Mapping[str, str]) -> Path | None:
    path = _given(variables).get("GITHUB_PRIVATE_KEY_FILE")
    return Path(path).expanduser() if path else None


def config_file(variables: Mapping[str, str]) -> Path | None:
    return Path(path).expanduser() if (path := _given(variables).get("SHERIFF_CONFIG")) else None


def model_key(variables: Mapping[str, str]) -> str | None:
    return _given(variables).get("SHERIFF_MODEL_KEY")


def database_url(variables: Mapping[str, str]) -> str:
    beside_the_data = f"sqlite:///{quote(os.fsencode(data_folder(variables)))}/sheriff.db"
    return _database_url(_given(variables).get("DATABASE_URL", beside_the_data))


def repository_names(text: str) -> tuple[str, ...]:
    """Names or links, between commas or spaces. Of two that differ only in case, one is kept."""
    names = [_name_in(word.strip("'\"")) for word in text.replace(",", " ").split()]
    for name in names:
        try:
            _A_NAME.validate_python(name)
        except ValidationError:
            raise BadInput(
                f"'{name:.100}' is not a repository's name. Write it as owner/name."
            ) from None
    return tuple({name.lower(): name for name in names}.values())


def watching(config: Config, names: Iterable[str]) -> Config:
    """Those that the file doesn't list get the default policy."""
    added = {name: Policy() for name in names if config.policy(name) is None}
    return config.model_copy(update={"repositories": config.repositories | added})


def _given(variables: Mapping[str, str]) -> dict[str, str]:
    meant = {name: _as_meant(name, value.strip()) for name, value in variables.items()}
    return {name: value for name, value in meant.items() if value}


def _as_meant(name: str, value: str) -> str:
    """`docker --env-file` and hosts' settings pages keep the quotes that a shell would drop."""
    quoted = _QUOTED.fullmatch(value)
    return quoted[2] if quoted and name not in _MAY_HOLD_QUOTES else value


def _name_in(word: str) -> str:
    link = _LINK.match(word[:300])
    return (link[1] if link else word.strip("/")).removesuffix(".git")


def _over_stored(given: dict[str, str], data: Path) -> dict[str, str]:
    """What /setup stored fills the gaps, unless the variables make Sheriff someone else."""
    if "GITHUB_TOKEN" in given and "GITHUB_APP_ID" not in given:
        return given
    kept = stored.read(data)
    if given.get("GITHUB_APP_ID") not in (None, kept.get("GITHUB_APP_ID")):
        return given
    if "GITHUB_PRIVATE_KEY_FILE" in given:
        kept.pop("GITHUB_PRIVATE_KEY", None)
    return kept | given


def _repositories(text: str) -> tuple[str, ...]:
    try:
        return repository_names(text)
    except BadInput as mistake:
        raise BadInput(f"SHERIFF_REPOSITORIES: {mistake}") from None


def _private_key(given: Mapping[str, str]) -> str | None:
    if key := given.get("GITHUB_PRIVATE_KEY"):
        return re.sub(r"(\\r)?\\n", "\n", key)  # as hosts with one-line settings store it
    if path := given.get("GITHUB_PRIVATE_KEY_FILE"):
        if "PRIVATE KEY" in path:  # the next message would print it
            raise BadInput(
                "GITHUB_PRIVATE_KEY_FILE holds a key, not a file's name. Use GITHUB_PRIVATE_KEY."
            )
        try:
            return Path(path).expanduser().read_text(errors="replace")
        except OSError as error:
            raise BadInput(
                f"{path:.200}: {error.strerror}. Set GITHUB_PRIVATE_KEY_FILE to the .pem file."
            ) from error
    return None


def _api_url(url: str) -> str:
    url = re.sub(r"^https?://[^/@]*(?=/|$)", lambda origin: origin[0].lower(), url, flags=re.I)
    if not url.startswith(("https://", "http://")):
        raise BadInput(f"GITHUB_API_URL is {url!r}. Write it as https://HOST/api/v3.")
    if re.match(r"https?://(www\.)?github\.com(/|$)", url):
        raise BadInput(f"GITHUB_API_URL is {url!r}, which is not the API. Leave it unset.")
    return url.rstrip("/")


def _database_url(url: str) -> str:
    scheme, _, rest = url.partition("://")
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        if rest.partition("?")[0].count("@") > 1:  # the rest would be logged as a host's name
            raise BadInput("DATABASE_URL holds two @ signs. Write the password's as %40.")
        return f"postgresql+psycopg://{rest}"
    if scheme == "sqlite" and re.match("/(?!:memory:).", rest):
        return url
    raise BadInput("DATABASE_URL must start with postgresql://, or be sqlite:///FILE.")
