"""What every page shares: the repository that it is about, its links, and its frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlencode

from flask import Response, request, url_for

from bot.config.policy import Policy
from bot.diagnosis.causes import built_in_causes
from bot.github.app import web_url
from bot.history.summary import CommitSummary
from bot.service import Service
from bot.store import branches, pauses, withheld
from bot.store.branches import WatchedBranch
from bot.store.database import Database
from bot.store.dry import dry_database
from bot.store.pull_summaries import PullSummary
from bot.store.reports.failures import NO_CAUSE, recent_branches
from bot.trunk.breakage import Breakage
from handlers.web.dashboard import query
from handlers.web.dashboard.render import render

PAGE = 50  # rows; a list asks for one more, to learn whether any are older

_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Visit:
    service: Service
    repo: str  # as config.yaml spells it

    @classmethod
    def to(cls, service: Service, repo: str | None) -> Self | None:
        """With no name, to the first that config.yaml lists. None if it lists no such one."""
        listed = service.config.repositories
        named = (name for name in listed if not repo or name.lower() == repo.lower())
        return next((cls(service, name) for name in named), None)

    @property
    def database(self) -> Database:
        return self.service.database

    @property
    def database_in_force(self) -> Database:
        """A dry run keeps its confirmations and its pause apart, though they are real enough."""
        return dry_database(self.database) if self.policy.dry_run else self.database

    @property
    def repos(self) -> list[str]:
        return list(self.service.config.repositories)

    @cached_property
    def policy(self) -> Policy:
        policy = self.service.policy(self.repo)
        assert policy
        return policy

    @cached_property
    def pause(self) -> pauses.ActivePause | None:
        return pauses.get(self.database_in_force, self.repo)

    @cached_property
    def has_dry_run_page(self) -> bool:
        return self.policy.dry_run or bool(withheld.recent(self.database, self.repo, limit=1))

    @cached_property
    def branches(self) -> list[WatchedBranch]:
        return branches.of(self.database, self.repo)

    @cached_property
    def commits(self) -> dict[str, CommitSummary]:
        """The latest of every watched branch."""
        return {commit.sha: commit for each in self.branches for commit in each.commits}

    def branch_choices(self, chosen: str | None) -> list[str]:
        """For a filter. ghstack makes up a base for each pull request."""
        names = recent_branches(self.database, self.repo) | self.policy.sync.keys()
        names.update(branches.names(self.database, self.repo))
        return sorted({e for e in names if not e.startswith("gh/")} | set(filter(None, [chosen])))

    def state_of(self, pull: PullSummary) -> str:
        """A merge bot lands what GitHub calls closed."""
        is_landed = pull.state == "closed" and any(map(pull.landed_as, self.commits.values()))
        return "merged" if is_landed else pull.state

    def is_current(self, breakage: Breakage) -> bool:
        """Whether it lasts: its branch may be deleted, rewound, or far past its last failure."""
        own = [each for each in self.branches if each.release == breakage.branch]
        shas = {commit.sha for each in own for commit in each.commits}
        is_in_sight = not own or any(spot.last.sha in shas for spot in breakage.spots)
        return is_in_sight and not breakage.recovered

    @cached_property
    def cause_titles(self) -> dict[str, str]:
        own = (rule.as_cause() for rule in self.service.config.rules)
        titles = {cause.id: cause.title for cause in (*own, *built_in_causes())}
        return titles | {NO_CAUSE: "Unrecognised or unread"}

    def link(self, page: str, **parameters: Any) -> str:
        parameters.setdefault("repo", self.repo if len(self.repos) > 1 else None)
        return url_for(f"dashboard.{page}", **parameters)

    def spelling_of(self, repo: str) -> str:
        return next((name for name in self.repos if name.lower() == repo.lower()), repo)

    def on_github(self, *path: object, repo: str | None = None) -> str:
        site = web_url(self.service.environment.api_url)
        return "/".join([site, repo or self.repo, *(quote(str(part)) for part in path)])

    def show(self, template: str, /, **facts: object) -> Response:
        return render(template, visit=self, **facts)

    def show_list(
        self, template: str, rows: Sequence[_Row], place: Callable[[_Row], object], **facts: object
    ) -> Response:
        """One page of `rows`, with links to the newest and to those before its last's `place`."""
        filters: dict[str, Any] = {k: v for k, v in request.args.items() if k != "before"}
        newest = f"?{urlencode(filters)}" if query.text("before") else None
        older = (
            f"?{urlencode(filters | {'before': place(rows[PAGE - 1])})}" if rows[PAGE:] else None
        )
        return self.show(template, rows=rows[:PAGE], newest=newest, older=older, **facts)
