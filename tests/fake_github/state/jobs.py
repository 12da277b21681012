"""The jobs of a workflow run, and their logs."""

import copy
import re
from datetime import UTC, datetime

from tests.fake_github.payloads import runs as payloads
from tests.fake_github.payloads.accounts import timestamp
from tests.fake_github.state.acting import action
from tests.fake_github.state.checks import CheckRun

_STAMP = rb"(?m)^(?:\xef\xbb\xbf)?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\.\d{7}Z "


class Job:
    def __init__(self, attempt, name, labels):
        self.run, self.repo = attempt.run, attempt.run.repo
        self.name, self.labels = name, labels
        self.status, self.conclusion = "queued", None
        self.created_at = self.started_at = attempt.now()
        self.completed_at = self.runner_name = self.log = None
        self.log_expired = False
        self.steps, self.outputs, self.summary = [], {}, ""
        self._join(attempt)
        self._announce("queued")

    def __repr__(self):
        return f"<Job {self.name!r}: {self.conclusion or self.status}>"

    @action
    def start(self, runner_name):
        self.status, self.runner_name = "in_progress", runner_name
        self.started_at = self.attempt.now()
        self._announce("in_progress")

    @action
    def finish(self, conclusion, log=None, steps=None):
        """`steps` holds (name, conclusion) pairs, or the API's own objects."""
        self.status, self.conclusion = "completed", conclusion
        self.completed_at = self.attempt.now()
        self.write_log(log)
        if steps is None:
            steps = [] if conclusion == "skipped" else [("Test", conclusion)]
        pairs = steps.items() if isinstance(steps, dict) else steps
        self.steps = [self._step(number, step) for number, step in enumerate(pairs, 1)]
        self._announce("completed")

    def write_log(self, log):
        """Bytes and files are served as they are. Text gets the runner's BOM and timestamps."""
        if isinstance(log, str):
            is_stamped = re.match(_STAMP, log.encode())
            log = (log if is_stamped else "\ufeff" + stamped(log)).encode()
        self.log = log

    def expire_log(self):
        self.log_expired = True

    def copy_to(self, attempt):
        twin = copy.copy(self)
        twin.created_at = attempt.now()
        twin._join(attempt)

    def _join(self, attempt):
        self.attempt = attempt
        app = self.repo.github.other_app("github-actions")
        self.check_run = CheckRun(self.repo, app, self.run.head_sha, self.name)
        self.id = self.check_run.id
        self.html_url = f"{self.run.html_url}/job/{self.id}"
        self.check_run.mirror(self)
        self.repo.check_runs.append(self.check_run)
        attempt.jobs.append(self)

    def _step(self, number, step):
        given = step if isinstance(step, dict) else {"name": step[0], "conclusion": step[1]}
        if given.get("conclusion") == "timed_out":
            given = {**given, "conclusion": "cancelled"}
        start, end = self._log_span()
        defaults = {"status": "completed", "conclusion": "success", "number": number}
        return {**defaults, "started_at": start, "completed_at": end, **given}

    def _log_span(self):
        """A recorded log keeps its own times, and the steps must agree with them."""
        ends = self.log[:100] + b"\n" + self.log[-100_000:] if isinstance(self.log, bytes) else b""
        if times := re.findall(_STAMP, ends):
            return f"{min(times).decode()}Z", f"{max(times).decode()}Z"
        return timestamp(self.started_at), timestamp(self.completed_at)

    def _announce(self, what):
        self.check_run.mirror(self)
        sender = self.attempt.actor
        self.repo.emit(
            "workflow_job", sender, lambda: {"action": what, "workflow_job": payloads.job(self)}
        )
        if what != "in_progress":
            self.check_run.announce("created" if what == "queued" else what)


def stamped(text):
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f0Z")
    return "".join(f"{now} {line}\n" for line in text.removesuffix("\n").split("\n"))
