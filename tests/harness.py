"""Sheriff in the test's own process: the real web app, queue and worker, on the local GitHub."""

import gc
import itertools
import logging
import math
import threading
import time
from typing import NamedTuple

import sqlalchemy as sa
import yaml
from dbos import DBOS
from dbos._dbos import _get_dbos_instance
from werkzeug.serving import make_server

from bot.config.environment import Environment
from bot.config.file import Config
from bot.config.policy import Policy
from bot.flows.catalogue import JOBS
from bot.jobs.lanes import device_lanes, lanes_for
from bot.service import Service
from bot.store import rate_limits
from handlers.web import create_app

MAINTAINER, AUTHOR, STRANGER = "maintainer", "author", "stranger"
_JOBS = """SELECT workflow_uuid, name, status, queue_name, queue_partition_key
    FROM {schema}workflow_status WHERE status"""
# Each half is spelt as one of DBOS's partial indexes is, or every poll would read every job.
_UNFINISHED = f"{_JOBS} IN ('ENQUEUED', 'PENDING') UNION ALL {_JOBS} = 'DELAYED'"


class _Job(NamedTuple):
    id: str
    workflow: str
    status: str
    lane: str
    key: str

    @property
    def is_follow_up(self):
        """Waiting out a delay, and not because it is a retry."""
        return self.status == "DELAYED" and "#" not in self.id


def known_job(kind):
    """Adds a test's own kind of job to those that the worker knows."""
    JOBS[kind.name] = kind
    return kind


def variables_for(github, data):
    return {
        "GITHUB_APP_ID": str(github.app_id),
        "GITHUB_PRIVATE_KEY": github.private_key,
        "GITHUB_WEBHOOK_SECRET": github.webhook_secret,
        "GITHUB_API_URL": github.api_url,
        "SHERIFF_DATA": str(data),
    }


def visible(comment):
    """A comment's text as a reader sees it: without the hidden id or the word joiners."""
    text, hidden, _ = comment.body.rpartition("\n\n<!-- sheriff:")
    return (text if hidden else comment.body).replace("\N{WORD JOINER}", "")


class Sheriff:
    def __init__(self, github, folder, database_url=""):
        self.github = github
        self.faults = []
        (folder / "config.yaml").touch()
        variables = variables_for(github, folder) | {"SHERIFF_CONFIG": str(folder / "config.yaml")}
        self.service = Service.open(Environment.read(variables | {"DATABASE_URL": database_url}))
        # Read directly: DBOS's own listing costs more than the jobs that `settle` waits for.
        self._queue = sa.create_engine(self.service.environment.database_url).raw_connection()
        self.queue_schema = "dbos." if database_url else ""
        self._unfinished = _UNFINISHED.format(schema=self.queue_schema)
        self._names = (f"acme/lab-{number}" for number in itertools.count(1))
        self._web = make_server("127.0.0.1", 0, create_app(self.service), threaded=True)
        self.url = f"http://127.0.0.1:{self._web.server_port}"
        github.webhook_url = f"{self.url}/webhook"

    def __enter__(self):
        for name in ("bot.operations.dispatcher", "handlers.events.router"):
            logging.getLogger(name).addFilter(self._note_fault)
        threading.Thread(target=self._web.serve_forever, args=[0.1], daemon=True).start()
        self.worker = self.service.work({})
        self._lanes = _get_dbos_instance()._listening_queues  # DBOS rereads it every second
        self._take(lanes_for(self.service.config))
        gc.freeze()  # or each collection walks the libraries and GitHub's description again
        return self

    def __exit__(self, *error):
        self._web.shutdown()
        self.worker.stop()
        self._queue.close()

    def watch(self, policy="", **options):
        """A new repository that config.yaml lists, with this YAML as its policy."""
        repo = self.github.create_repository(next(self._names), **options)
        repo.grant(MAINTAINER, "write")
        self.set_policy(repo, policy)
        return repo

    def set_policy(self, repo, policy):
        """Trunk is watched only if the policy has a `trunk` key: most tests' CI is scenery."""
        given = {"trunk": {"watch": False}, "allow_override": False}
        given |= yaml.safe_load(policy) or {}
        parsed = Policy.model_validate(given)
        self.service.config.repositories[repo.full_name] = parsed

    def configure(self, text):
        """Replace config.yaml's `runners` and `rules` until the test ends."""
        config = Config.model_validate(yaml.safe_load(text))
        config.repositories.update(self.service.config.repositories)
        object.__setattr__(self.service, "config", config)
        self._take(lanes_for(config))

    def serve(self, label):
        """Do as `--device LABEL` does, for good: a runner that must wait needs its own name."""
        self._take(device_lanes(self.service.config, [label]))

    def context(self, repo):
        """What a job in this repository gets."""
        policy = self.service.policy(repo.full_name)
        return self.service.context(repo.full_name, policy, f"test-{time.time_ns()}")

    def ask(self, thread, body, by=MAINTAINER):
        """Post a comment, and return the text of Sheriff's one reply, or None."""
        before = len(self.comments(thread))
        thread.comment(by, body)
        self.settle()
        replies = self.comments(thread)[before:]
        assert len(replies) <= 1, replies
        return replies[0] if replies else None

    def comments(self, thread):
        login = f"{self.github.app_slug}[bot]"
        return [visible(comment) for comment in thread.comments if comment.author == login]

    def settle(self, timeout=180):
        """Wait until nothing is left to do but delayed follow-ups. Retries don't have to wait."""
        deadline = time.monotonic() + timeout
        seen = waiting = None
        while time.monotonic() < deadline:
            self.github.settle()
            before, seen = seen, len(self.github.deliveries)
            earlier, waiting = waiting, {job for job in self._jobs() if not job.is_follow_up}
            if not waiting and before == seen:
                return
            if waiting:
                seen = None
                if waiting != earlier:
                    self._hurry(waiting)
                time.sleep(0.01)
        raise TimeoutError([job.id for job in waiting])

    def work_until(self, condition, timeout=60):
        """Unlike `settle`, this leaves every delay to run its course."""
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, "It never came to that."
            self._hurry([job for job in self._jobs() if job.status != "DELAYED"])
            time.sleep(0.02)

    def let_time_pass(self):
        """Run the follow-ups that are waiting out a delay, once."""
        self.settle()
        self._hurry(self._jobs())
        self.settle()

    def drop_delayed(self):
        DBOS.cancel_workflows([job.id for job in self._jobs() if job.status == "DELAYED"])

    def reset(self):
        self.settle()
        self.drop_delayed()
        rate_limits.prune(self.service.database, before=math.inf)
        object.__setattr__(self.service, "config", Config())

    def _jobs(self):
        """Less those that wait for a runner which nothing serves."""
        rows = self._queue.driver_connection.execute(self._unfinished).fetchall()
        self._queue.rollback()
        return [
            job
            for job in map(_Job._make, rows)
            if job.workflow != "job" or job.lane in self._lanes or job.status == "PENDING"
        ]

    def _hurry(self, jobs):
        """Have the worker look at these jobs now, and not when its timers next fire."""
        if delayed := [job for job in jobs if job.status == "DELAYED"]:
            rate_limits.prune(self.service.database, before=math.inf)
            for job in delayed:
                DBOS.set_workflow_delay(job.id, delay_until_epoch_ms=0)
            _get_dbos_instance()._sys_db.transition_delayed_workflows()
        held = {(job.lane, job.key) for job in jobs if job.status == "PENDING"}
        for lane in {job.lane for job in jobs if (job.lane, job.key) not in held} & {*self._lanes}:
            DBOS.wake_queue(lane)

    def _take(self, lanes):
        for lane in lanes.keys() - set(self._lanes):
            DBOS.register_queue(
                lane,
                worker_concurrency=lanes[lane],
                partition_concurrency=1,
                polling_interval_sec=1,  # `settle` wakes it sooner
            )
            self._lanes.append(lane)
            self.worker._lanes += (lane,)
            self.worker._beat()

    def _note_fault(self, record):
        if record.exc_info:
            self.faults.append(record.exc_info[1])
        return True
