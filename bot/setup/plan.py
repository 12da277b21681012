"""What the maintainer has asked for, and the manifest of the App that will do it."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from bot.config.environment import repository_names
from bot.errors import BadInput
from bot.github import app
from bot.github.permissions import Use, events_for, permissions_for

_LONGEST_APP_NAME = 34
_MOST_REPOSITORIES = 10  # they travel in a URL
_NO_ADDRESS = "https://sheriff.example.com"  # GitHub wants one even for a webhook that is off
_HOST = re.compile(r"([\w.-]{1,253}|\[[\da-f:.]{2,45}\])(:\d{1,5})?", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class SetupPlan:
    address: str  # at which GitHub reaches Sheriff; empty if that is left for later
    added: tuple[str, ...]  # the repositories named on the page
    listed: tuple[str, ...]  # and those that config.yaml names
    uses: tuple[Use, ...]

    @property
    def repositories(self) -> tuple[str, ...]:
        return self.added + self.listed

    @property
    def webhook_url(self) -> str:
        return f"{self.address or _NO_ADDRESS}/webhook"

    @property
    def owner(self) -> str:
        """Empty if the repositories are left for later."""
        return next((name.partition("/")[0] for name in self.repositories), "")

    @property
    def public(self) -> bool:
        """GitHub installs a private App only on the account that owns it."""
        return len({name.partition("/")[0].lower() for name in self.repositories}) > 1

    def manifest(self, redirect_url: str) -> dict[str, object]:
        return {
            "name": f"Sheriff {self.owner}"[:_LONGEST_APP_NAME].strip(),
            "description": "Explains CI failures, proves the blame, and backports fixes.",
            "url": self.address or _NO_ADDRESS,
            "hook_attributes": {"url": self.webhook_url, "active": bool(self.address)},
            "redirect_url": redirect_url,
            "public": self.public,
            "default_permissions": {each.name: each.level for each in permissions_for(self.uses)},
            "default_events": [each.name for each in events_for(self.uses)],
        }


def read_address(typed: str, api_url: str) -> str:
    """With or without its scheme, and with or without /webhook."""
    typed = typed.strip().strip("'\"")
    with suppress(ValueError):
        url = urlsplit(typed if "://" in typed else f"https://{typed}")
        path = re.sub(r"/(webhook|setup)$", "", url.path.rstrip("/"))
        if (
            url.scheme in ("http", "https")
            and _HOST.fullmatch(url.netloc)
            and url.port != 0
            and re.fullmatch(r"[\w/.~%-]{0,200}", path, re.ASCII)
        ):
            if not app.can_reach(api_url, url.geturl()):
                raise BadInput(
                    f"GitHub can't reach {url.hostname}, and refuses it as a webhook's address. "
                    "Give a public one, or start a tunnel and give that."
                )
            return f"{url.scheme}://{url.netloc}{path}"
    raise BadInput("Write the address as https://sheriff.example.com.")


def read_repositories(typed: str, listed: Collection[str]) -> tuple[str, ...]:
    """Typed as names or as links. Those that config.yaml lists are left to it."""
    if len(typed.replace(",", " ").split()) > _MOST_REPOSITORIES:
        raise BadInput(f"Name at most {_MOST_REPOSITORIES} here, and the rest in config.yaml.")
    names = repository_names(typed)
    if not (names or listed):
        raise BadInput("Name a repository, as in acme/lab.")
    known = {name.lower() for name in listed}
    return tuple(name for name in names if name.lower() not in known)
