"""Sheriff in the test's own process: the real web app, queue and worker, on the local GitHub."""

import itertools
import logging
import threading
import time

import yaml
from dbos import DBOS
from dbos._dbos import _get_dbos_instance
from werkzeug.serving import make_server

from bot.config.environment import Environment
from bot.config.file import Config
from bot.config.policy import Policy
from bot.flows.lanes import device_lanes, lanes_for
from bot.service import Service
from handlers.web import create_app

MAINTAINER, AUTHOR, STRANGER = "maintainer", "author", "stranger"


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
    def __init__(self, github, folder):
        self.github = github
        self.faults = []
        (folder / "config.yaml").touch()
        variables = variables_for(github, folder) | {"SHERIFF_CONFIG": str(folder / "config.yaml")}
        self.service = Service.open(Environment.read(variables))
        self._names = (f"acme/lab-{number}" for number in itertools.count(1))
        self._web = make_server("127.0.0.1", 0, create_app(self.service), threaded=True)
        self.url = f"http://127.0.0.1:{self._web.server_port}"
        github.webhook_url = f"{self.url}/webhook"

    def __enter__(self):
        logging.getLogger("bot.service").addFilter(self._note_fault)
        threading.Thread(target=self._web.serve_forever, daemon=True).start()
        self.worker = self.service.work(lanes_for(self.service.config))
        self._lanes = _get_dbos_instance()._listening_queues  # DBOS rereads it every second
        return self

    def __exit__(self, *error):
        self._web.shutdown()
        self.worker.stop()

    def watch(self, policy="", **options):
        """A new repository that config.yaml lists, with this YAML as its policy."""
        repo = self.github.create_repository(next(self._names), **options)
        repo.grant(MAINTAINER, "write")
        self.set_policy(repo, policy)
        return repo

    def set_policy(self, repo, policy):
        parsed = Policy.model_validate(yaml.safe_load(policy))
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
        policy = self.service.config.policy(repo.full_name)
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
        seen = None
        while time.monotonic() < deadline:
            self.github.settle()
            before, seen = seen, len(self.github.deliveries)
            waiting = self._jobs("ENQUEUED", "PENDING", "DELAYED")
            for job in waiting:
                if job.status == "DELAYED" and "#" in job.workflow_id:
                    DBOS.set_workflow_delay(job.workflow_id, delay_seconds=0)
            if any(job.status != "DELAYED" or "#" in job.workflow_id for job in waiting):
                seen = None
                time.sleep(0.03)
            elif before == seen:
                return
        raise TimeoutError([job.workflow_id for job in waiting])

    def let_time_pass(self):
        """Run the follow-ups that are waiting out a delay, once."""
        self.settle()
        due = {job.workflow_id for job in self._jobs("DELAYED")}
        for job in due:
            DBOS.set_workflow_delay(job, delay_seconds=0)
        while due & {job.workflow_id for job in self._jobs("DELAYED")}:
            time.sleep(0.03)
        self.settle()

    def reset(self):
        self.settle()
        DBOS.cancel_workflows([job.workflow_id for job in self._jobs("DELAYED")])
        object.__setattr__(self.service, "config", Config())

    def _jobs(self, *states):
        """Less those that wait for a runner which nothing serves."""
        jobs = DBOS.list_workflows(status=list(states), load_input=False, load_output=False)
        return [
            job
            for job in jobs
            if job.name != "job" or job.queue_name in self._lanes or job.status == "PENDING"
        ]

    def _take(self, lanes):
        for lane in lanes.keys() - set(self._lanes):
            DBOS.register_queue(
                lane,
                worker_concurrency=lanes[lane],
                partition_concurrency=1,
                polling_interval_sec=0.1,
            )
            self._lanes.append(lane)

    def _note_fault(self, record):
        if record.exc_info:
            self.faults.append(record.exc_info[1])
        return True
