"""The settings that come from environment variables: secrets, and where things are."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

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
        return cls(
            app_id=app_id,
            private_key=private_key,
            token=given.get("GITHUB_TOKEN"),
            webhook_secret=given.get("GITHUB_WEBHOOK_SECRET"),
            api_url=_api_url(given.get("GITHUB_API_URL", "https://api.github.com")),
            database_url=_database_url(given.get("DATABASE_URL", f"sqlite:///{data}/sheriff.db")),
            config=Path(given["SHERIFF_CONFIG"]) if "SHERIFF_CONFIG" in given else None,
            data=data,
        )


def _private_key(given: Mapping[str, str]) -> str | None:
    if key := given.get("GITHUB_PRIVATE_KEY"):
        return key.replace("\\n", "\n")  # as hosts with one-line settings store it
    if path := given.get("GITHUB_PRIVATE_KEY_FILE"):
        try:
            return Path(path).expanduser().read_text(errors="replace")
        except OSError as error:
            raise BadInput(f"GITHUB_PRIVATE_KEY_FILE: {path}: {error.strerror}.") from error
    return None


def _api_url(url: str) -> str:
    if not url.startswith(("https://", "http://")):
        raise BadInput(f"GITHUB_API_URL is {url!r}. Write it as https://HOST/api/v3.")
    return url.rstrip("/")


def _database_url(url: str) -> str:
    scheme, _, rest = url.partition("://")
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        return f"postgresql+psycopg://{rest}"
    if scheme == "sqlite":
        return url
    raise BadInput("DATABASE_URL must start with postgresql:// or sqlite:///.")
