"""Workflow runs, their attempts and their artifacts."""

import io
import time
import zipfile
from dataclasses import dataclass, field

from tests.fake_github.payloads import runs as payloads
from tests.fake_github.refusals import Refusal
from tests.fake_github.state.acting import action
from tests.fake_github.state.jobs import Job

_MOST_ATTEMPTS = 51
_OLDEST_SECONDS = 30 * 86_400


@dataclass(eq=False)
class Workflow:
    repo: object
    id: int
    name: str
    path: str


@dataclass(eq=False)
class Attempt:
    run: object = field(repr=False)
    number: int
    actor: str
    started_at: float
    updated_at: float
    status: str = "queued"
    conclusion: str | None = None
    jobs: list = field(default_factory=list)

    def now(self):
        return max(time.time(), self.started_at)


@dataclass(eq=False)
class Artifact:
    attempt: Attempt
    id: int
    name: str
    data: bytes = field(repr=False)
    expired: bool = False
    created_at: float = field(default_factory=time.time)

    @property
    def run(self):
        return self.attempt.run

    def expire(self):
        self.expired = True


class Run:
    def __init__(self, workflow, sha, event, branch, actor):
        self.workflow, self.repo = workflow, workflow.repo
        self.id, self.check_suite_id = self.repo.github.next_id(), self.repo.github.next_id()
        self.number = 1 + sum(run.workflow is workflow for run in self.repo.runs)
        self.head_sha, self.event, self.branch, self.actor = sha, event, branch, actor
        self.head_commit = self.repo.store.show(sha)
        pull = self._pull()
        self.head_repo = pull.head_repo if pull else self.repo
        self.name = workflow.name
        self.title = pull.title if pull else self.head_commit.message.partition("\n")[0]
        self.created_at = time.time()
        self.attempts = [Attempt(self, 1, actor, self.created_at, self.created_at)]
        self.artifacts = []
        self.url = f"{self.repo.url}/actions/runs/{self.id}"
        self.html_url = f"{self.repo.html_url}/actions/runs/{self.id}"

    def __repr__(self):
        return f"<Run {self.title!r}: {self.conclusion or self.status}>"

    @property
    def latest(self):
        return self.attempts[-1]

    @property
    def status(self):
        return self.latest.status

    @property
    def conclusion(self):
        return self.latest.conclusion

    @property
    def jobs(self):
        return self.latest.jobs

    def request(self):
        self.repo.runs.append(self)
        self._announce("requested")

    @action
    def start(self):
        if self.status == "queued":
            self.latest.status = "in_progress"
            self._announce("in_progress")

    @action
    def add_job(
        self,
        name,
        conclusion="failure",
        log=None,
        steps=None,
        runner_name="runner-1",
        labels=("self-hosted",),
    ):
        """Add a job to the latest attempt. With no conclusion it runs until `job.finish()`."""
        self.start()
        job = Job(self.latest, name, list(labels))
        job.start(runner_name)
        if conclusion:
            job.finish(conclusion, log, steps)
        return job

    @action
    def add_artifact(self, name, files):
        """`files` maps names to contents, or is the bytes of the whole download."""
        data = files if isinstance(files, bytes) else zipped(files)
        self.artifacts.append(Artifact(self.latest, self.repo.github.next_id(), name, data))
        return self.artifacts[-1]

    @action
    def complete(self, conclusion=None):
        """End the attempt; by default its jobs decide how. "startup_failure" needs no jobs."""
        for job in self.jobs:
            if job.status != "completed":
                job.finish("cancelled")
        outcomes = {job.conclusion for job in self.jobs}
        worst = "cancelled" if "cancelled" in outcomes else "success"
        worst = "failure" if outcomes & {"failure", "timed_out"} else worst
        self.latest.status, self.latest.conclusion = "completed", conclusion or worst
        self._announce("completed")

    @action
    def cancel(self):
        if self.status == "completed":
            raise Refusal(409, "Cannot cancel a workflow run that is completed.")
        self.complete("cancelled")

    @action
    def rerun(self, failed_only=False, jobs=None, by="maintainer"):
        """Queue another attempt, to which `add_job` then adds the jobs that run again.

        In a partial re-run (`failed_only`, or just `jobs`) the others are copied under new ids.
        """
        if self.status != "completed":
            raise Refusal(403, "This workflow is already running")
        if len(self.attempts) == _MOST_ATTEMPTS:
            raise Refusal(403, "This workflow run cannot be retried")
        if time.time() - self.created_at > _OLDEST_SECONDS:
            why = "Unable to retry this workflow run because it was created over a month ago"
            raise Refusal(403, why)
        if failed_only:
            jobs = [job for job in self.jobs if job.conclusion not in ("success", "skipped")]
        kept = [] if jobs is None else [job for job in self.jobs if job not in jobs]
        # GitHub's times are whole seconds, and a copied job must look older than its attempt.
        start = max(time.time(), self.latest.updated_at + 1)
        self.attempts.append(Attempt(self, len(self.attempts) + 1, by, start, start))
        for job in kept:
            job.copy_to(self.latest)

    def stop(self):
        """End any process that the run has started."""

    def _pull(self):
        if not self.event.startswith("pull_request"):
            return None
        pulls = [each for each in self.repo.pulls if each.head_ref == self.branch]
        return max(pulls, key=lambda each: each.head_sha == self.head_sha, default=None)

    def _announce(self, what):
        self.latest.updated_at = self.latest.now()
        self.repo.emit(
            "workflow_run",
            self.latest.actor,
            lambda: {
                "action": what,
                "workflow": payloads.workflow(self.workflow),
                "workflow_run": payloads.run(self.latest),
            },
        )


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
