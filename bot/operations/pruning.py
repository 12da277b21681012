"""Forgetting what is too old to matter, so that neither the database nor the disk fills up."""

from pathlib import Path

from bot.config.file import Config
from bot.engine import DurableQueue
from bot.flows.overrides.in_force import policy_in_force
from bot.git import upkeep
from bot.store import (
    branches,
    breakages,
    ci_results,
    experiments,
    job_runs,
    missed,
    pauses,
    pull_summaries,
    rate_limits,
    stand_ins,
    withheld,
)
from bot.store.database import Database
from bot.store.dry import dry_database, has_had_dry_run

_DAY = 86_400


def prune_history(database: Database, queue: DurableQueue, config: Config, now: float) -> None:
    before = now - config.history_days * _DAY
    queue.prune(before)
    for table in (job_runs, missed, rate_limits):
        table.prune(database, before)
    runs = [database, dry_database(database)] if has_had_dry_run(database) else [database]
    for repo, policy in config.repositories.items():
        withheld.prune(database, repo, before)
        # A confirmation is kept as long as the failure that it is about.
        outlived = min(before, now - policy.diagnosis.history_days * _DAY)
        pull_summaries.prune(database, repo, outlived)
        _prune_branches(database, config, repo, now)
        for tables in runs:
            _prune_run(tables, repo, before, outlived)


def _prune_branches(database: Database, config: Config, repo: str, now: float) -> None:
    """CI's results go with their commit, or a quiet branch would seem never to have been tested."""
    policy = policy_in_force(config, database, repo)
    branches.prune(database, repo, list(policy.sync if policy else ()))
    on_show = {commit.sha for each in branches.of(database, repo) for commit in each.commits}
    ci_results.prune(database, repo, on_show, now)


def _prune_run(database: Database, repo: str, before: float, outlived: float) -> None:
    """The real run and a dry run each have these tables."""
    pauses.prune(database, repo, before)
    stand_ins.prune(database, repo, before)
    in_use = [each.experiment or "" for each in breakages.unrecovered(database, repo)]
    experiments.prune(database, repo, outlived, keep=in_use)


def prune_clones(data: Path, config: Config, now: float) -> None:
    for clone in (data / "clones").glob("*/*.git"):
        upkeep.tidy(clone, before=now - config.history_days * _DAY, now=now)
