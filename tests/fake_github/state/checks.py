"""Check runs and commit statuses."""

import time
from dataclasses import dataclass, field

from tests.fake_github.payloads import checks as payloads
from tests.fake_github.payloads.accounts import timestamp
from tests.fake_github.refusals import Refusal, check_length, invalid
from tests.fake_github.state.acting import action

_PLAIN_FIELDS = ("name", "details_url", "external_id", "started_at", "completed_at", "actions")


class CheckRun:
    def __init__(self, repo, app, head_sha, name):
        self.repo, self.app, self.head_sha, self.name = repo, app, head_sha, name
        self.id = repo.github.next_id()
        self.check_suite_id = repo.github.account_id(f"{repo.id} {app.slug} {head_sha}")
        self.status, self.conclusion = "queued", None
        self.started_at, self.completed_at = timestamp(time.time()), None
        self.title = self.summary = self.text = self.details_url = None
        self.external_id = ""
        self.annotations, self.actions = [], []
        self.html_url = f"{repo.html_url}/runs/{self.id}"

    def __repr__(self):
        return f"<CheckRun {self.name!r}: {self.conclusion or self.status}, {self.title!r}>"

    def publish(self, fields):
        self._apply(fields)
        self.repo.check_runs.append(self)
        self.announce("created")
        if self.status == "completed":
            self.announce("completed")

    @action
    def update(self, **fields):
        """Takes the API's fields. As on GitHub, annotations are added and never replaced."""
        self._apply(fields)
        if fields.get("conclusion"):
            self.announce("completed")

    @action
    def rerequest(self, by="maintainer"):
        self.announce("rerequested", by)

    @action
    def rerequest_suite(self, by="maintainer"):
        """As "Re-run all checks" does."""
        self.repo.emit(
            "check_suite",
            by,
            lambda: {"action": "rerequested", "check_suite": payloads.check_suite(self)},
        )

    def mirror(self, job):
        """An Actions job is also a check run, with the same id."""
        self.status, self.conclusion = job.status, job.conclusion
        self.started_at, self.completed_at = timestamp(job.started_at), timestamp(job.completed_at)
        self.html_url = self.details_url = job.html_url
        self.check_suite_id = job.run.check_suite_id

    def announce(self, what, by=None):
        sender = by or self.app.login
        self.repo.emit(
            "check_run", sender, lambda: {"action": what, "check_run": payloads.check_run(self)}
        )

    def _apply(self, fields):
        output = fields.get("output") or {}
        _check(fields, output)
        for name in _PLAIN_FIELDS:
            setattr(self, name, fields.get(name, getattr(self, name)))
        if output:
            self.title, self.summary = output.get("title", self.title), output["summary"]
            self.text = output.get("text", self.text)
            self.annotations += output.get("annotations", [])
        if fields.get("conclusion"):
            self.status, self.conclusion = "completed", fields["conclusion"]
            self.completed_at = fields.get("completed_at", timestamp(time.time()))
        elif "status" in fields and self.status != "completed":  # a finished run never reopens
            self.status = fields["status"]


@dataclass(eq=False)
class Status:
    repo: object
    id: int
    sha: str
    context: str
    state: str
    creator: str
    description: str | None = None
    target_url: str | None = None
    created_at: float = field(default_factory=time.time)

    def publish(self):
        self.repo.statuses.append(self)
        self.repo.emit("status", self.creator, lambda: payloads.status_event(self))


def _refuse(problem):
    return Refusal(422, f"Invalid request.\n\n{problem}")


def _check(fields, output):
    finished = fields.get("status") == "completed" or "completed_at" in fields
    if finished and not fields.get("conclusion"):
        raise _refuse('"conclusion" wasn\'t supplied.')
    if output and "summary" not in output:
        raise _refuse('"summary" wasn\'t supplied.')
    for text in (output.get("summary") or "", output.get("text") or ""):
        if len(text) > 65_535:
            raise _refuse(f"Only 65535 characters are allowed; {len(text)} were supplied.")
    annotations = output.get("annotations", [])
    if len(annotations) > 50:
        raise _refuse(f"No more than 50 items are allowed; {len(annotations)} were supplied.")
    for annotation in annotations:
        check_length("CheckRun", "title", annotation.get("title"), 255)
        backwards = annotation["end_line"] < annotation["start_line"]
        if backwards or len(annotation["message"].encode()) > 65_536:
            raise invalid("CheckRun", "invalid", field="annotations")
