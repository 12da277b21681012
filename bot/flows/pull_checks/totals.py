"""The hourly job that adds up past days' failures, so that the overview need not."""

import time
from collections.abc import Iterable

from bot.config.file import Config
from bot.jobs.dry_run import InEitherRun
from bot.jobs.job import Context, Job
from bot.store.reports import trends


class TotalFailures(InEitherRun):
    name = "total-failures"
    only_for_dashboard = True

    @classmethod
    def schedules(cls, config: Config) -> Iterable[tuple[str, Job]]:
        return [("0 * * * *", cls(repo=repo)) for repo in config.repositories]

    @property
    def key(self) -> str:
        return self.name

    def run(self, context: Context) -> None:
        for period in trends.PERIODS:
            key, totals = trends.past_days(context.database, self.repo, period, time.time())
            context.cache.put(key, trends.Totals, totals)
