"""An event only says when to look. What counts is the file on the default branch now."""

import logging
import zlib
from collections.abc import Iterable

from bot.comments.render import render
from bot.config import override
from bot.config.file import Config
from bot.config.policy import Policy
from bot.flows.overrides.in_force import policy_in_force
from bot.flows.overrides.reading import is_override, read_override
from bot.github import contents, gate
from bot.jobs import dry_run, writes
from bot.jobs.job import Context, Job
from bot.store import overrides
from bot.store.overrides import Override

CHECK_NAME = "Sheriff / settings"

log = logging.getLogger(__name__)


class RefreshOverride(dry_run.InEitherRun):
    name = "refresh-override"
    pushed: str | None = None  # a commit that may have changed the file

    @classmethod
    def schedules(cls, config: Config) -> Iterable[tuple[str, Job]]:
        """Hourly, for a push that was never heard of; not every repository in the same minute."""
        for repo in config.repositories:
            yield f"{zlib.crc32(repo.encode()) % 60} * * * *", cls(repo=repo)

    @property
    def key(self) -> str:
        return "settings"

    def run(self, context: Context) -> None:
        if not context.policy.dry_run:
            dry_run.wind_up(context)
        if context.policy.allow_override and context.environment.has_credentials:
            self._refresh(context)
        now = policy_in_force(context.config, context.database, self.repo)
        if context.policy.dry_run and now and not now.dry_run:
            context.enqueue(RefreshOverride(repo=self.repo))  # to wind the dry run up

    def _refresh(self, context: Context) -> None:
        github, last = context.github, overrides.get(context.database, self.repo)
        tip = gate.tip_of(github, github.repo.default_branch)
        reading = read_override(github, _operators(context), tip) if tip else None
        if reading and reading.mistake:
            log.warning("%s keeps its last good settings. %s", self.repo, reading.mistake)
            kept = override.made_dry(last.content) if reading.asks_for_dry_run else last.content
            now = Override(kept, reading.mistake)
        else:
            now = Override(reading.content if reading else b"")
        news = tip if now.mistake not in (None, last.mistake) else None
        if sha := self.pushed or news:
            context.enqueue(CheckOverride(repo=self.repo, sha=sha))
        overrides.save(context.database, self.repo, now)


class CheckOverride(dry_run.InEitherRun):
    """Says on a commit whether its copy of the file is good. That copy gains no force by it."""

    name = "check-override"
    sha: str
    number: int | None = None  # of the pull request that it heads; none on the default branch

    @property
    def key(self) -> str:
        """On the default branch it follows the refresh, which may have begun or ended a dry run."""
        return f"settings #{self.number}" if self.number else "settings"

    def run(self, context: Context) -> None:
        github = context.github
        reading = read_override(github, _operators(context), self.sha)
        if reading is None:
            return
        if self.number and not any(map(is_override, contents.changed_by(github, self.number))):
            return
        text = render("overrides/check", reading=reading, proposed=bool(self.number))
        title, _, summary = text.partition("\n\n")
        conclusion = "failure" if reading.mistake else "success"
        writes.check(context, self.sha, CHECK_NAME, conclusion, title, summary)


def _operators(context: Context) -> Policy:
    policy = context.config.policy(context.github.name)
    assert policy
    return policy
