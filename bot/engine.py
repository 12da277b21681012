"""The durable queue: the only user of DBOS.

Every job is one workflow of one step, under names that never change. A release can therefore
rewrite any job without stranding those that an earlier release queued.
"""

import logging
import socket
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, StepOptions

from bot.queue import Queue, Schedule, Ticket
from bot.store import chores, workers
from bot.store.database import Database

_APPLICATION = "sheriff"
_VERSION = "1"  # by default DBOS hashes the source, and leaves other versions' jobs unrun
_HEARTBEAT_SECONDS = 1
_PRESUMED_DEAD_SECONDS = 30
_MOST_STARTS = 10  # a job that keeps killing its worker takes the other jobs down too
# A step raises only when the database won't take its next ticket. Without this, the job is lost.
# However long an outage is, it costs one attempt: the next waits for the database's return.
_PERSISTENT: StepOptions = {"retries_allowed": True, "max_attempts": 60, "max_interval_seconds": 60}
_PRUNED_AT_ONCE = 500  # on SQLite, webhooks wait for each batch

Stage = Literal["queued", "delayed", "running"]
_STAGES: dict[str, Stage] = {"ENQUEUED": "queued", "DELAYED": "delayed", "PENDING": "running"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Backlog:
    lane: str
    stage: Stage
    jobs: int
    since: float  # when the first of them was due


def migrate(database_url: str) -> None:
    DBOS.migrate(database_url)


class DurableQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=_APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            retry_connection_errors=False,  # a webhook must be answered, not left hanging
            lazy=True,
        )

    def put(self, ticket: Ticket, delay: float = 0) -> None:
        options: EnqueueOptions = {
            "workflow_name": "job",
            "workflow_id": ticket.id,
            "app_version": _VERSION,
            "queue_name": ticket.lane,
            "queue_partition_key": ticket.key,
            "priority": ticket.priority,
        }
        if delay:
            options["delay_seconds"] = delay
        with self._database.transaction() as connection:
            self._client.enqueue_in_transaction(connection, options, asdict(ticket))

    def check(self) -> None:
        self._client.check_connection()

    def backlog(self) -> list[Backlog]:
        due: dict[tuple[str, Stage], list[float]] = defaultdict(list)
        for job in self._client.list_workflows(
            name="job", status=list(_STAGES), load_input=False, load_output=False
        ):
            milliseconds = job.delay_until_epoch_ms or job.created_at or 0
            due[job.queue_name or "", _STAGES[job.status]].append(milliseconds / 1000)
        return [Backlog(*group, len(times), min(times)) for group, times in sorted(due.items())]

    def running_since(self, lane: str) -> list[float]:
        """When each of the lane's running jobs was started."""
        running = self._client.list_workflows(
            queue_name=lane, status="PENDING", load_input=False, load_output=False
        )
        return [job.dequeued_at / 1000 for job in running if job.dequeued_at]

    def prune(self, before: float) -> None:
        """Forget the jobs that ended before then. Their ids can then be enqueued again."""
        while ended := self._client.list_workflows(
            completed_before=datetime.fromtimestamp(before, UTC).isoformat(),
            limit=_PRUNED_AT_ONCE,
            load_input=False,
            load_output=False,
        ):
            self._client.delete_workflows([job.workflow_id for job in ended])


class Worker:
    """Runs tickets on background threads. DBOS allows a process one."""

    def __init__(self, database_url: str, queue: Queue, perform: Callable[[Ticket], str]) -> None:
        self._id = uuid.uuid4().hex  # workers that share an id restart each other's jobs
        self._database, self._queue = Database(database_url), queue
        self._hung: set[str] = set()
        self._last_due: dict[str, float] = {}
        self._lanes: tuple[str, ...] = ()
        self._schedules: dict[str, Schedule] | None = None
        self._stopping = threading.Event()
        self._heart = threading.Thread(target=self._keep_watch, daemon=True)
        DBOS(
            config={
                "name": _APPLICATION,
                "system_database_url": database_url,
                "application_version": _VERSION,
                "executor_id": self._id,
                "serializer": DBOSPortableJSONSerializer(),
                "scheduler_polling_interval_sec": 1,
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name="job")
        def job(ticket: dict[str, Any]) -> str:
            step: StepOptions = {"name": "perform", **_PERSISTENT}
            return DBOS.run_step(step, lambda: perform(_unless_lethal(Ticket(**ticket))))

        @DBOS.workflow(name="tick")
        def tick(when: Any, stored: dict[str, Any]) -> None:
            due = Ticket(**stored).due_at(datetime.fromisoformat(str(when)).timestamp())
            DBOS.run_step({"name": "put", **_PERSISTENT}, queue.put, due)

        self._tick = tick

    def start(self, lanes: Mapping[str, int]) -> None:
        """Take tickets from these lanes, each up to so many at once."""
        self._lanes = tuple(lanes)
        self._beat()  # before taking a ticket, or nobody would know to adopt it
        DBOS.listen_queues(list(lanes))
        DBOS.launch()
        for lane, at_once in lanes.items():
            DBOS.register_queue(
                lane,
                worker_concurrency=at_once,
                partition_concurrency=1,
                polling_interval_sec=0.1,
                on_conflict="always_update",
            )
        self._heart.start()

    def keep(self, schedules: Collection[Schedule]) -> None:
        """Make these the only schedules. Each fires once, however many workers run."""
        for schedule in schedules:
            self._catch_up(schedule)
        wanted = {schedule.ticket.id: schedule for schedule in schedules}
        if wanted == self._schedules:  # so that workers whose settings differ don't take turns
            return
        for stored in DBOS.list_schedules():
            if stored["schedule_name"] not in wanted:
                DBOS.delete_schedule(stored["schedule_name"])
        DBOS.apply_schedules(
            [
                {
                    "schedule_name": name,
                    "workflow_fn": self._tick,
                    "schedule": schedule.cron,
                    "context": asdict(schedule.ticket),
                }
                for name, schedule in wanted.items()
            ]
        )
        self._schedules = wanted

    def repeat(self, chore: Callable[[], None], seconds: float) -> None:
        """Do it now, and again after each such pause, on a thread of its own."""

        def loop() -> None:
            while not self._stopping.is_set():
                try:
                    chore()
                except Exception:
                    log.exception("A chore failed, and will be tried again")
                self._stopping.wait(seconds)

        threading.Thread(target=loop, daemon=True).start()

    def stop(self) -> None:
        """Offer unfinished jobs to the next worker. Their threads live on: exit with `os._exit`."""
        self._stopping.set()
        self._heart.join()
        DBOS.destroy(workflow_completion_timeout_sec=5)
        workers.beat(self._database, self._id, alive_until=time.time() + 1)

    def _catch_up(self, schedule: Schedule) -> None:
        """Run it late, once, if its time came while no worker ran.

        DBOS would run it for every time that was missed, and only if it had ever fired before.
        """
        name, now = schedule.name, time.time()
        due = schedule.last_due(now)
        if self._last_due.get(name) != due:
            seen = chores.last_done(self._database, name)
            if seen is not None and seen < due:
                self._queue.put(schedule.ticket.due_at(due))
            chores.note_done(self._database, name, now)
            self._last_due[name] = due

    def _beat(self) -> None:
        this = workers.LiveWorker(self._id, socket.gethostname(), self._lanes)
        workers.check_in(self._database, this, time.time() + _PRESUMED_DEAD_SECONDS)

    def _keep_watch(self, clock: Callable[[], float] = time.time) -> None:
        last_beat = wary_until = clock()
        while not self._stopping.is_set():
            try:
                self._beat()
                now = clock()
                if now - last_beat > _PRESUMED_DEAD_SECONDS / 2:
                    # What silenced this worker, an outage say, may have silenced the others.
                    wary_until = now + _PRESUMED_DEAD_SECONDS
                last_beat = now
                if now >= wary_until:
                    self._adopt(now)
            except Exception as error:
                log.error("The heartbeat failed: %s", error)
                wary_until = clock() + _PRESUMED_DEAD_SECONDS
            self._stopping.wait(_HEARTBEAT_SECONDS)

    def _adopt(self, now: float) -> None:
        two_beats_missed = now + _PRESUMED_DEAD_SECONDS - 2 * _HEARTBEAT_SECONDS
        workers.note_deaths(self._database, overdue=two_beats_missed)
        if dead := workers.dead(self._database, now):
            DBOS.recover_workflows(dead)  # which only logs a job that it fails to recover
            if not DBOS.list_workflows(status="PENDING", executor_id=dead, limit=1):
                workers.forget(self._database, set(dead) - self._note_hung(now), now)

    def _note_hung(self, now: float) -> set[str]:
        hung = {each.id: each.host for each in workers.hung(self._database, now)}
        for worker in hung.keys() - self._hung:
            log.error("A worker on %s is hung, and its jobs wait for it. Kill it.", hung[worker])
        self._hung = set(hung)
        return self._hung


def _unless_lethal(ticket: Ticket) -> Ticket:
    """DBOS would restart the job a hundred times, and then drop it without a word."""
    (status,) = DBOS.list_workflows(workflow_ids=[ticket.id], load_input=False, load_output=False)
    if (status.recovery_attempts or 0) <= _MOST_STARTS or ticket.failure:
        return ticket
    log.error("%s: gave up, as no worker has lived to finish it", ticket.id)
    return replace(
        ticket,
        failure=f"Sheriff was stopped {_MOST_STARTS} times while working on this, perhaps for lack "
        f"of memory. Its operator will find the job in the log, as `{ticket.id}`.",
    )
