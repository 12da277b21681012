"""The settings that come from environment variables: secrets, and where things are."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from bot.errors import BadInput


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

    @property
    def secrets(self) -> list[str]:
        """What must never be shown, though it may look like any other word."""
        password = re.search(r"://[^:/@]*:([^@]+)@", self.database_url)
        in_url = (password[1], unquote(password[1])) if password else ()
        known = self.private_key, self.token, self.webhook_secret, self.dashboard_password, *in_url
        return [secret for secret in known if secret]

    @classmethod
    def read(cls, variables: Mapping[str, str] = os.environ) -> Self:
        given = {name: value.strip() for name, value in variables.items() if value.strip()}
        data = Path(given.get("SHERIFF_DATA", ".sheriff")).expanduser().absolute()
        app_id, private_key = given.get("GITHUB_APP_ID"), _private_key(given)
        if bool(app_id) != bool(private_key):
            raise BadInput(
                "A GitHub App needs both GITHUB_APP_ID and GITHUB_PRIVATE_KEY_FILE "
                "(or GITHUB_PRIVATE_KEY), but only one is set."
            )
        beside_the_data = f"sqlite:///{quote(os.fsencode(data))}/sheriff.db"
        return cls(
            app_id=app_id,
            private_key=private_key,
            token=given.get("GITHUB_TOKEN"),
            webhook_secret=given.get("GITHUB_WEBHOOK_SECRET"),
            api_url=_api_url(given.get("GITHUB_API_URL", "https://api.github.com")),
            database_url=_database_url(given.get("DATABASE_URL", beside_the_data)),
            config=Path(config).expanduser() if (config := given.get("SHERIFF_CONFIG")) else None,
            data=data,
            dashboard_password=given.get("SHERIFF_DASHBOARD_PASSWORD"),
        )


def _private_key(given: Mapping[str, str]) -> str | None:
    if key := given.get("GITHUB_PRIVATE_KEY"):
        return key.replace("\\n", "\n")  # as hosts with one-line settings store it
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
