"""What the server tells the runner."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...probe.model import Recipe


@dataclass(frozen=True)
class Orders:
    task: str  # a key of `tasks.TASKS`
    given: dict[str, Any]  # what that task takes
    recipe: Recipe
    commits: tuple[str, ...]  # sure to be tested, and so built first
    further_commits: tuple[str, ...] = ()  # built when their turn comes
    artifacts: dict[str, int] = field(default_factory=dict)  # CI's builds, by commit
    install: str | None = None  # the set-up of a commit that has one
    merge_into: str | None = None  # each commit is tested as merged into this one

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Orders:
        commits = {name: tuple(data[name]) for name in ("commits", "further_commits")}
        return cls(**{**data, **commits, "recipe": Recipe.from_json(data["recipe"])})
