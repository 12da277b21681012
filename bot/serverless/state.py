"""What one run leaves for the next. It holds no log text: a ref outlives a log that is deleted."""

import json
import time
from collections.abc import Sequence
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
_MOST_FAILURES = 500
_TABLES = (
    "chores",
    "experiments",
    "failures",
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
    logins: frozenset[str] = frozenset()  # all that Sheriff has acted as


def capture(database: Database, jobs: Sequence[QueuedJob], known: SavedState) -> SavedState:
    """`known` has the rest of the state, as it is now."""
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
    failures = _worth_remembering(stored.tables["failures"])
    tables = {"experiments": experiments, "flow_state": values, "failures": failures}
    return SavedState(
        database=replace(stored, tables=stored.tables | tables),
        jobs=tuple(job for job in jobs if not is_poll(job)),
        handled={id: at for id, at in known.handled.items() if at > now - _kept_for(id)},
        swept_at=known.swept_at,
        logins=known.logins,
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


def _worth_remembering(failures: Sequence[Row]) -> list[Row]:
    """The latest flakes, and the latest failures that may prove to be flakes or an outage."""
    telling = sorted((row for row in failures if row["fingerprint"]), key=lambda r: -r["failed_at"])
    cured, others = ([row for row in telling if bool(row["cured"]) is it] for it in (True, False))
    blank = dict.fromkeys(("title", "headline", "excerpt", "advice", "detail"), "")
    return [row | blank for row in (*cured[:_MOST_FAILURES], *others[:_MOST_FAILURES])]


def _is_stale(value: Row, now: float) -> bool:
    """Every commit leaves one of these, and every run has to fetch and push them all."""
    is_per_commit = value["key"].startswith(f"{last_look.KEY}/")
    return is_per_commit and bool(value["stored_at"] < now - LONGEST_SWEEP)


def _kept_for(delivery: str) -> float:
    return _LONGEST_REPEAT if delivery.startswith("comment-") else LONGEST_SWEEP
