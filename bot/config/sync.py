"""One branch under a repository's `sync` in config.yaml."""

from typing import Any

from croniter import croniter
from pydantic import Field, field_validator, model_validator

from bot.config.section import BranchName, RepositoryName, Section, Several


class Upstream(Section):
    """Written as owner/name:branch. A tag may stand for the branch."""

    repo: RepositoryName
    branch: BranchName

    @model_validator(mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        repo, colon, branch = given.partition(":")
        if not colon:
            raise ValueError("name the branch or tag too, as in owner/name:branch")
        return {"repo": repo, "branch": branch}

    def __str__(self) -> str:
        return f"{self.repo}:{self.branch}"


class CarrySettings(Section):
    previous: BranchName = Field(alias="from")
    upstream: Upstream  # what the previous branch followed; the rest of it is the fork's own
    skip: Several[str] = ()  # commit ids, and pull requests such as "#12"


class BranchSync(Section):
    schedule: str | None = None  # cron, in UTC; without one, only on request
    labels: Several[str] = ()  # these mark a pull request, as the cherry-pick label does
    milestones: Several[str] = ()
    reverts: bool = True
    upstream: Upstream | None = None
    carry: CarrySettings | None = None
    max_open_prs: int = Field(5, ge=1)
    max_open_drafts: int | None = Field(None, ge=0)  # conflicted ones; as many, unless given
    frozen: bool = False

    def places(self, conflicted: bool) -> int:
        apart = conflicted and self.max_open_drafts is not None
        return (self.max_open_drafts or 0) if apart else self.max_open_prs

    @field_validator("schedule")
    @classmethod
    def _cron(cls, schedule: str) -> str:
        if not croniter.is_valid(schedule, second_at_beginning=True):
            raise ValueError("write minute, hour, day, month and weekday, as in '0 6 * * 1-5'")
        return schedule
