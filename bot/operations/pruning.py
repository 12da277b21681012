"""Forgetting what is too old to matter, so that neither the database nor the disk fills up."""

from pathlib import Path

from bot.config.file import Config
from bot.engine import DurableQueue
from bot.git import upkeep
from bot.store import (
    breakages,
    experiments,
    job_runs,
    missed,
    pauses,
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
        for tables in runs:
            _prune_run(tables, repo, before, outlived)


def _prune_run(database: Database, repo: str, before: float, outlived: float) -> None:
    """The real run and a dry run each have these tables."""
    pauses.prune(database, repo, before)
    stand_ins.prune(database, repo, before)
    in_use = [each.experiment or "" for each in breakages.unrecovered(database, repo)]
    experiments.prune(database, repo, outlived, keep=in_use)


def prune_clones(data: Path, config: Config, now: float) -> None:
    for clone in (data / "clones").glob("*/*.git"):
        upkeep.tidy(clone, before=now - config.history_days * _DAY, now=now)
