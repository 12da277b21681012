"""What one run leaves for the next. It holds no log text: a ref outlives a log that is deleted."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel

from bot.experiments.reruns import FollowReruns
from bot.experiments.tasks import ConfirmTask
from bot.flows.confirm.reply import ShowExperiment
from bot.flows.pull_checks import last_look
from bot.serverless.queue import QueuedJob
from bot.store import snapshot
from bot.store.database import Database
from bot.store.experiments import ACTIVE
from bot.store.snapshot import Row, Snapshot

_DAY = 86_400
LONGEST_SWEEP = 3 * _DAY  # an older command is stale, and its author has moved on
_LONGEST_REPEAT = 31 * _DAY  # for so long, GitHub lets a person re-run the workflow
_TABLES = (
    "chores",
    "experiments",
    "flow_state",
    "held_jobs",
    "landings",
    "pause_commands",
    "pauses",
    "proposals",
    "pull_states",
    "pushes",
    "review_waits",
    "syncs",
    "unopened_picks",
    "waiting_picks",
)


class SavedState(BaseModel):
    """It outlives the release, so a new field needs a default."""

    database: Snapshot | None = None
    jobs: tuple[QueuedJob, ...] = ()
    handled: dict[str, float] = {}  # when each delivery was taken in, by its id
    swept_at: float | None = None


def capture(
    database: Database,
    jobs: Sequence[QueuedJob],
    handled: Mapping[str, float],
    swept_at: float | None,
) -> SavedState:
    stored, now = snapshot.dump(database, _TABLES), time.time()
    shows = {job.ticket.id: _shown_by(job) for job in jobs}
    experiments = [
        _without_log_text(row, is_told=row["id"] not in shows.values())
        for row in stored.tables["experiments"]
        if row["state"] in ACTIVE
        or row["id"] in shows.values()
        or row["created_at"] > now - 2 * _DAY
    ]
    values = [row for row in stored.tables["flow_state"] if not _is_stale(row, now)]
    tables = stored.tables | {"experiments": experiments, "flow_state": values}
    return SavedState(
        database=replace(stored, tables=tables),
        jobs=tuple(job for job in jobs if not is_poll(job)),
        handled={id: at for id, at in handled.items() if at > now - _kept_for(id)},
        swept_at=swept_at,
    )


def is_poll(job: QueuedJob) -> bool:
    """No run waits for one or saves it, since every run looks at each experiment anyway."""
    return job.ticket.name == FollowReruns.name


def _shown_by(job: QueuedJob) -> str | None:
    is_show = job.ticket.name == ShowExperiment.name
    return job.ticket.payload["asked"]["purpose"] if is_show else None


def _without_log_text(row: Row, is_told: bool) -> Row:
    """The next run reads the headline and the samples from CI's logs again."""
    task = ConfirmTask.model_validate_json(row["task"]).without_log_text()
    row = row | {"task": task.model_dump_json(), "result": json.dumps(None)}
    if row["state"] != "finished":
        return row
    if not is_told:  # so that the verdict is reached again
        return row | {"state": "running"}
    # Only its cost is left. Under its own id, it would pass for a result.
    return row | {"id": f"spent/{row['created_at']}"}


def _is_stale(value: Row, now: float) -> bool:
    """Every commit leaves one of these, and every run has to fetch and push them all."""
    is_per_commit = value["key"].partition("/")[0] in (last_look.KEY, "gate")
    return is_per_commit and bool(value["stored_at"] < now - LONGEST_SWEEP)


def _kept_for(delivery: str) -> float:
    return _LONGEST_REPEAT if delivery.startswith("comment-") else LONGEST_SWEEP
