"""One run with no server: the server's own jobs, on a database that is thrown away."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.config.environment import Environment, database_url
from bot.config.file import Config
from bot.errors import BadInput
from bot.experiments.experiments import CancelOutdated
from bot.experiments.reruns import FollowReruns
from bot.git.mirror import Mirror
from bot.git.rejections import PushRejected
from bot.github.client import GitHub
from bot.github.credentials import Credentials
from bot.jobs.job import Context, Job
from bot.operations.attempts import AttemptOutcome
from bot.operations.dispatcher import Dispatcher
from bot.queue import Ticket
from bot.serverless.queue import MemoryQueue, QueuedJob
from bot.serverless.state import SavedState, capture, is_poll
from bot.serverless.state_ref import StateRef
from bot.store import experiments, snapshot
from bot.store.database import Database

_IDLE_SECONDS = 75  # that a run may spend waiting for delayed jobs; the next run has the rest
_LONGEST_WORK = 20 * 60  # no job starts later, so that the workflow's own limit cuts none short


class Invocation:
    def __init__(self, dispatcher: Dispatcher, queue: MemoryQueue, saved: SavedState) -> None:
        self.dispatcher, self.queue = dispatcher, queue
        (self.repo, self.policy), *_ = dispatcher.config.repositories.items()
        self.handled, self.swept_at = dict(saved.handled), saved.swept_at
        self.logins = saved.logins
        self.ref: StateRef | None = None  # once this run holds it
        self.refusal: BadInput | None = None  # why it does not

    def context(self, cause: str) -> Context:
        return self.dispatcher.context(self.repo, self.policy, cause)

    def accept(self, delivery: str, jobs: Iterable[Job]) -> None:
        self.handled[delivery] = time.time()
        self.dispatcher.accept(delivery, jobs)

    def follow_experiments(self, cause: str) -> None:
        """A push that outdates one may never have been heard of, so that is looked for first."""
        for each in experiments.active(self.dispatcher.database, self.repo):
            outdated = [CancelOutdated(repo=self.repo, number=each.pull)] if each.pull else []
            follow = FollowReruns(repo=self.repo, experiment=each.id)
            self.dispatcher.accept(cause, [*outdated, follow])

    def work(self, may_wait: bool = True) -> Iterator[tuple[Ticket, AttemptOutcome]]:
        """Perform the jobs that are due, or soon will be."""
        deadline, patience = time.time() + _LONGEST_WORK, float(_IDLE_SECONDS * may_wait)
        while (job := self._next(patience)) and time.time() < deadline:
            if self.ref and self.ref.is_lost:
                return
            time.sleep(wait := max(job.due - time.time(), 0))
            patience -= wait
            outcome = self.dispatcher.perform(job.ticket)
            self.queue.done(job.ticket)
            yield job.ticket, outcome

    def state(self) -> SavedState:
        known = SavedState(handled=self.handled, swept_at=self.swept_at, logins=self.logins)
        return capture(self.dispatcher.database, self.queue.jobs, known)

    def flush(self) -> None:
        if self.refusal:
            raise self.refusal
        if self.ref:
            self.ref.save(self.state())

    def _next(self, patience: float) -> QueuedJob | None:
        now = time.time()
        due = (
            job
            for job in self.queue.jobs
            if job.due <= now + (0 if is_poll(job) else max(patience, 0))
        )
        return next(due, None)


@contextmanager
def invoked(
    environment: Environment, credentials: Credentials, config: Config, only_reads: bool = False
) -> Iterator[Invocation]:
    """For the one repository of `config`. Unless it only reads, other runs wait until it ends."""
    ((repo, policy),) = config.repositories.items()
    github = GitHub(credentials, repo)
    acting_as = set() if only_reads else {github.login}
    with TemporaryDirectory(prefix="sheriff-") as folder:
        url, is_workflow = github.repo.clone_url, github.has_workflow_token
        ref = StateRef(
            Mirror(Path(folder, "state.git"), url, github.token, has_workflow_token=is_workflow)
        )
        holds, refusal = not (only_reads or policy.dry_run), None
        try:
            saved = ref.acquire() if holds else ref.read()
        except PushRejected as rejection:  # what needs no memory can still be done
            holds, refusal, saved = False, rejection, ref.read()
        credentials.former_logins = saved.logins
        throwaway = database_url({"SHERIFF_DATA": folder})
        environment = replace(environment, database_url=throwaway, is_serverless=True)
        try:
            with closing(Database(throwaway)) as database:
                queue = MemoryQueue(_renamed(job, repo) for job in saved.jobs if holds)
                _restore(database, saved, repo)
                dispatcher = Dispatcher(environment, config, credentials, database, queue)
                invocation = Invocation(dispatcher, queue, saved)
                invocation.logins |= acting_as
                invocation.ref, invocation.refusal = ref if holds else None, refusal
                database.on_flush = invocation.flush
                try:
                    yield invocation
                finally:
                    saved = invocation.state()
        finally:
            if holds:
                ref.release(saved)


def _restore(database: Database, saved: SavedState, repo: str) -> None:
    if saved.database:
        snapshot.load(database, saved.database, repo)
    else:
        database.migrate()


def _renamed(job: QueuedJob, repo: str) -> QueuedJob:
    """The repository may have had another name when the job was saved."""
    return replace(job, ticket=replace(job.ticket, payload=job.ticket.payload | {"repo": repo}))
