"""The three questions that /setup asks, with the answers as they were typed."""

from dataclasses import dataclass, field
from typing import Self

from werkzeug.datastructures import MultiDict

from bot.config.file import Config
from bot.errors import BadInput
from bot.github.app import can_reach
from bot.github.permissions import Use, likely_uses
from bot.setup.plan import SetupPlan, read_address, read_repositories


@dataclass(frozen=True)
class Form:
    address: str
    repositories: str
    uses: tuple[Use, ...]
    mistakes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def guessed(cls, origin: str, api_url: str, config: Config) -> Self:
        likely = likely_uses(config, config.repositories.values())
        uses = tuple(use for use in Use if use in likely)
        return cls(origin if can_reach(api_url, origin) else "", "", uses)

    @classmethod
    def submitted(cls, given: MultiDict[str, str]) -> Self:
        uses = tuple(use for use in Use if use in given.getlist("use"))
        return cls(given.get("address", ""), given.get("repositories", ""), uses)

    @classmethod
    def behind(cls, plan: SetupPlan) -> Self:
        return cls(plan.address, ", ".join(plan.added), plan.uses)

    def plan(self, api_url: str, config: Config, may_be_blank: bool = False) -> SetupPlan | None:
        """None if there are `mistakes`."""
        address, listed = "", tuple(config.repositories)
        added: tuple[str, ...] = ()
        try:
            if self.address.strip() or not may_be_blank:
                address = read_address(self.address, api_url)
        except BadInput as mistake:
            self.mistakes["address"] = str(mistake)
        try:
            if self.repositories.strip() or not may_be_blank:
                added = read_repositories(self.repositories, listed)
        except BadInput as mistake:
            self.mistakes["repositories"] = str(mistake)
        return None if self.mistakes else SetupPlan(address, added, listed, self.uses)
