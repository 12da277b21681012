"""The App itself: its creation, its settings, its webhook and its installations."""

import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import quote, urlsplit

from pydantic import AliasPath, Field

from bot.github.api import Api
from bot.github.deliveries import Attempt
from bot.github.model import Inner, Model
from bot.github.refusals import NotFound


class App(Model):
    id: int
    slug: str
    html_url: str
    owner: Annotated[str, Inner] = Field("", validation_alias=AliasPath("owner", "login"))
    owner_type: str = Field("", validation_alias=AliasPath("owner", "type"))
    permissions: dict[str, str] = Field(default_factory=dict)
    events: frozenset[str] = frozenset()

    @property
    def install_url(self) -> str:
        return f"{self.html_url}/installations/new"

    @property
    def settings_url(self) -> str:
        page = urlsplit(self.html_url)
        within = f"/organizations/{self.owner}" if self.owner_type == "Organization" else ""
        return f"{page.scheme}://{page.netloc}{within}/settings/apps/{self.slug}"


class NewApp(App):
    """GitHub shows these secrets only once."""

    slug: str = ""  # the key must not be lost for want of these
    html_url: str = ""
    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(None, repr=False)


class Installation(Model):
    id: int
    account: Annotated[str, Inner] = Field("", validation_alias=AliasPath("account", "login"))
    html_url: str
    permissions: dict[str, str]
    events: frozenset[str]
    suspended_at: str | None = None


class Hook(Model):
    url: str = Field("", repr=False)
    content_type: str = "json"
    insecure_ssl: str | int = "0"
    secret: str | None = Field(None, repr=False)  # GitHub sends asterisks


def convert(api_url: str, code: str) -> NewApp:
    """Exchange the code that GitHub gave for a manifest. It works once, within an hour."""
    path = f"/app-manifests/{quote(code, safe='')}/conversions"
    return NewApp.model_validate(Api(api_url, None).post(path))


def describe(api: Api) -> App:
    return App.model_validate(api.get("/app"))


def installation_on(api: Api, repo: str) -> Installation | None:
    with suppress(NotFound):
        return Installation.model_validate(api.get(f"/repos/{repo}/installation"))
    return None


def hook(api: Api) -> Hook:
    with suppress(NotFound):  # as for an App whose webhook is not active
        return Hook.model_validate(api.get("/app/hook/config"))
    return Hook()


def set_webhook_secret(api: Api, secret: str) -> None:
    api.patch("/app/hook/config", secret=secret)


def latest_attempts(api: Api) -> list[Attempt]:
    """Newest first."""
    return list(map(Attempt.model_validate, api.get("/app/hook/deliveries", per_page=100)))


def web_url(api_url: str) -> str:
    """Where a browser finds the GitHub that has this API."""
    if api_url.endswith("/api/v3"):
        return api_url.removesuffix("/api/v3")
    return api_url.replace("://api.", "://", 1)


def can_reach(api_url: str, url: str) -> bool:
    """Whether that GitHub could deliver to `url`. Enterprise Server may share a private network."""
    github, host = urlsplit(api_url).hostname or "", urlsplit(url).hostname or ""
    if re.fullmatch(r"api\.(github|.+\.ghe)\.com", github):
        return not _is_private(host)
    return _is_loopback(github) or not _is_loopback(host)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return host.rstrip(".").rpartition(".")[2] == "localhost"


def _is_private(host: str) -> bool:
    with suppress(ValueError):
        return not ip_address(host).is_global
    name, _, suffix = host.rstrip(".").rpartition(".")
    return not name or suffix in ("localhost", "local", "localdomain", "internal", "lan")
