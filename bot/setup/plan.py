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
_HOST = re.compile(r"([\w.-]{1,253}|\[[\da-f:.]{2,45}\])(:\d{1,5})?", re.ASCII | re.IGNORECASE)
_LINK = re.compile(r"(?:https?://[^/]+/|git@[^:]+:|[\w-]+\.[\w.-]+/)([\w-]+/[\w.-]+)")


@dataclass(frozen=True)
class Plan:
    address: str  # at which GitHub reaches Sheriff
    added: tuple[str, ...]  # the repositories named on the page
    listed: tuple[str, ...]  # and those that config.yaml names
    uses: tuple[Use, ...]

    @property
    def repositories(self) -> tuple[str, ...]:
        return self.added + self.listed

    @property
    def webhook_url(self) -> str:
        return f"{self.address}/webhook"

    @property
    def owner(self) -> str:
        return self.repositories[0].partition("/")[0]

    @property
    def public(self) -> bool:
        """GitHub installs a private App only on the account that owns it."""
        return len({name.partition("/")[0].lower() for name in self.repositories}) > 1

    def manifest(self, redirect_url: str) -> dict[str, object]:
        return {
            "name": f"Sheriff {self.owner}"[:_LONGEST_APP_NAME],
            "description": "Explains CI failures, proves the blame, and backports fixes.",
            "url": self.address,
            "hook_attributes": {"url": self.webhook_url},
            "redirect_url": redirect_url,
            "public": self.public,
            "default_permissions": {each.name: each.level for each in permissions_for(self.uses)},
            "default_events": [each.name for each in events_for(self.uses)],
        }


def read_address(typed: str, api_url: str) -> str:
    """With or without its scheme, and with or without /webhook."""
    typed = typed.strip()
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
    words = typed.replace(",", " ").split()
    if len(words) > _MOST_REPOSITORIES:
        raise BadInput(f"Name at most {_MOST_REPOSITORIES} here, and the rest in config.yaml.")
    names = repository_names(" ".join(map(_name_in, words)))
    if not (names or listed):
        raise BadInput("Name a repository, as in acme/lab.")
    known = {name.lower() for name in listed}
    return tuple(name for name in names if name.lower() not in known)


def _name_in(word: str) -> str:
    link = _LINK.match(word[:300])
    return (link[1] if link else word.strip("/")).removesuffix(".git")
