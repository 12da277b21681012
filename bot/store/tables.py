"""Every table. Each module declares its own, so the schema is whole only once all are imported."""

from bot.store import (  # noqa: F401
    branches,
    breakages,
    chores,
    ci_results,
    experiments,
    failures,
    job_runs,
    missed,
    overrides,
    parked,
    pauses,
    proposals,
    pull_states,
    pull_summaries,
    rate_limits,
    revert_cases,
    reviews,
    stand_ins,
    syncs,
    unopened,
    values,
    waiting_picks,
    withheld,
    workers,
)
from bot.store.database import metadata

TABLES = metadata.tables
