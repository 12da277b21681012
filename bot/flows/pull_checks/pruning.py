"""The daily job that forgets old failures, and what was cached for them."""

import time
from collections.abc import Iterable

from bot.config.file import Config
from bot.jobs.job import Context, Job
from bot.store import failures, reviews

_DAY = 86_400
_CACHE_DAYS = 30  # as long as GitHub allows a re-run
_STATE_DAYS = 730  # since it last changed: longer than a release branch is kept up


class PruneHistory(Job):
    name = "prune-diagnoses"

    @classmethod
    def schedules(cls, config: Config) -> Iterable[tuple[str, Job]]:
        return [("17 3 * * *", cls(repo=repo)) for repo in config.repositories]

    @property
    def key(self) -> str:
        return self.name

    def run(self, context: Context) -> None:
        now, days = time.time(), context.policy.diagnosis.history_days
        failures.prune(context.database, self.repo, now - days * _DAY)
        outdated = now - min(days, _CACHE_DAYS) * _DAY
        reviews.prune(context.database, self.repo, outdated)
        context.cache.prune(outdated)
        context.state.prune(now - _STATE_DAYS * _DAY)
