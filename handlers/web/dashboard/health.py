"""Whether Sheriff is well: its workers, its troubles, and what is left of its two budgets."""

import time
from dataclasses import dataclass

from bot.budget import Budget
from bot.operations.attempts import account_of
from bot.store import experiments, rate_limits, workers
from bot.store.reports import totals
from bot.store.reports.failures import DAY
from handlers.web.dashboard.visit import Visit
from handlers.web.lanes import Lane, lanes


@dataclass(frozen=True)
class Wellbeing:
    lanes: list[Lane]  # the main one first
    hung: list[str]  # the workers' hosts
    troubles: dict[str, int]  # the last day's jobs that failed or were refused, by state
    budget: Budget | None  # None until GitHub has named a limit
    limited_until: float
    hours: float  # of runner time, for today
    hours_left: float
    hours_left_for_pulls: float


def wellbeing(visit: Visit, repos: list[str]) -> Wellbeing:
    """The budgets are those of the repository that is visited, and the troubles of `repos`."""
    database, policy, now = visit.database, visit.policy.confirmation, time.time()
    until, budget = rate_limits.standing(
        database, account_of(visit.service.environment, visit.repo)
    )
    used = experiments.seconds_since(visit.database_in_force, visit.repo, now - now % DAY)
    left, for_pulls = (max(policy.allowance(each) - used, 0) / 3600 for each in (False, True))
    return Wellbeing(
        lanes=lanes(visit.service),
        hung=[each.host for each in workers.hung(database, now)],
        troubles=totals.troubled_jobs(database, repos, now - DAY),
        budget=budget,
        limited_until=until,
        hours=policy.hours_per_day,
        hours_left=left,
        hours_left_for_pulls=for_pulls,
    )
