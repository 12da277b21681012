"""config.yaml as a whole."""

from collections import Counter
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from bot.config import yaml_file
from bot.config.dashboard import Dashboard
from bot.config.model import ModelSettings
from bot.config.policy import Policy
from bot.config.rules import Rule
from bot.config.runners import Runner
from bot.config.section import RepositoryName, Section

DEFAULT_PATH = Path("config.yaml")


class Config(Section):
    dry_run: bool = False  # true: in every repository, whatever its own setting
    repositories: dict[RepositoryName, Policy] = Field(default_factory=dict)
    runners: tuple[Runner, ...] = ()
    rules: tuple[Rule, ...] = ()
    dashboard: Dashboard = Dashboard()
    model: ModelSettings | None = None  # with one, excerpts of logs and code leave this host
    # A delivery's id must be remembered for as long as GitHub can redeliver it: up to a week.
    history_days: int = Field(14, ge=8)  # how long finished jobs and unused clones are kept

    @field_validator("repositories", mode="before")
    @classmethod
    def _accept_a_list_of_names(cls, given: Any) -> Any:
        names = [given] if isinstance(given, str) else given
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            return dict.fromkeys(names)
        return given

    @model_validator(mode="before")
    @classmethod
    def _point_to_the_repository(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key in Policy.model_fields and key not in cls.model_fields:
                raise ValueError(f"'{key}' is a repository's key; put it under its name")
        return given

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        runners = [runner.name for runner in self.runners]
        if twice := next((name for name in runners if runners.count(name) > 1), None):
            raise ValueError(f"runners: two are named '{twice}'; rename one")
        names = Counter(name.lower() for name in self.repositories)
        if twice := next((name for name in names if names[name] > 1), None):
            raise ValueError(f"repositories: '{twice}' appears twice, in other case; merge the two")
        for repo, policy in self.repositories.items():
            if policy.cherry_pick.test_on not in (None, *runners):
                raise ValueError(
                    f"repositories.{repo}.cherry_pick.test_on: there is no runner named "
                    f"'{policy.cherry_pick.test_on}'; add it under runners"
                )
        return self

    def policy(self, repo: str) -> Policy | None:
        """None for a repository that isn't listed. GitHub ignores case in names, and so do we."""
        listed = (
            policy for name, policy in self.repositories.items() if name.lower() == repo.lower()
        )
        policy = next(listed, None)
        return policy.model_copy(update={"dry_run": True}) if policy and self.dry_run else policy


def load_config(path: Path | None) -> Config:
    """The file that was named, or else ./config.yaml if there is one."""
    if path is None and not DEFAULT_PATH.exists():
        return Config()
    return yaml_file.read(path or DEFAULT_PATH, Config)
