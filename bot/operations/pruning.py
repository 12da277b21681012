"""Forgetting what is too old to matter, so that neither the database nor the disk fills up."""

from pathlib import Path

from bot.config.file import Config
from bot.engine import Queue
from bot.git import upkeep
from bot.store import breakages, experiments, job_runs, missed, pauses, rate_limits, withheld
from bot.store.database import Database

_DAY = 86_400


def prune_history(database: Database, queue: Queue, config: Config, now: float) -> None:
    before = now - config.history_days * _DAY
    queue.prune(before)
    for table in (job_runs, missed, rate_limits):
        table.prune(database, before)
    for repo, policy in config.repositories.items():
        pauses.prune(database, repo, before)
        withheld.prune(database, repo, before)
        # A confirmation is kept as long as the failure that it is about.
        in_use = [each.experiment or "" for each in breakages.unrecovered(database, repo)]
        outlived = min(before, now - policy.diagnosis.history_days * _DAY)
        experiments.prune(database, repo, outlived, keep=in_use)


def prune_clones(data: Path, config: Config, now: float) -> None:
    for clone in (data / "clones").glob("*/*.git"):
        upkeep.tidy(clone, before=now - config.history_days * _DAY, now=now)
