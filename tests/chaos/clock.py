"""Sheriff's database from outside: what is left to do, and waits that are cut short."""

import math
import time

from dbos import DBOSClient, DBOSPortableJSONSerializer

from bot.store import experiments, pauses, rate_limits
from bot.store.database import Database

LONGEST_DELAY = 2  # seconds, for a retry or a follow-up
LONGEST_DOUBT = 10  # seconds for a dispatch's run to appear, and not ten minutes


class Clock:
    def __init__(self, database_url, repos):
        self._repos, self._database = repos, Database(database_url)
        self._queue = DBOSClient(
            system_database_url=database_url,
            application_name="sheriff",
            serializer=DBOSPortableJSONSerializer(),
        )

    def close(self):
        self._queue.destroy()

    def hurry(self):
        """Returns how many jobs are unfinished."""
        now, jobs = time.time(), self._jobs("ENQUEUED", "PENDING", "DELAYED")
        for job in jobs:
            if job.status == "DELAYED" and job.delay_until_epoch_ms / 1000 > now + LONGEST_DELAY:
                self._queue.set_workflow_delay(job.workflow_id, delay_seconds=LONGEST_DELAY)
        if rate_limits.standing(self._database, "acme")[0] > now + LONGEST_DELAY:
            rate_limits.prune(self._database, before=math.inf)
        for repo in self._repos:
            for each in experiments.active(self._database, repo):
                if not each.run_id and LONGEST_DOUBT < now - (each.dispatched_at or now) < 600:
                    experiments.change(self._database, each, dispatched_at=now - 600)
        return len(jobs)

    def paused(self):
        return frozenset(repo for repo in self._repos if pauses.get(self._database, repo))

    def counts(self):
        jobs = self._jobs()
        return {
            "jobs": sum("#" not in job.workflow_id for job in jobs),
            "retries": sum("#" in job.workflow_id for job in jobs),
            "adopted jobs": sum((job.recovery_attempts or 0) > 1 for job in jobs),
            "most attempts": max(int(job.workflow_id.partition("#try-")[2] or 1) for job in jobs),
        }

    def _jobs(self, *states):
        return self._queue.list_workflows(
            status=list(states) or None, load_input=False, load_output=False
        )
