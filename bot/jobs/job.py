"""What a job is, and what it has to work with."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from bot.config.environment import Environment
from bot.config.file import Config
from bot.config.policy import Policy
from bot.git.mirror import Mirror
from bot.github.client import GitHub
from bot.github.effects import Effect
from bot.queue import Queue, Ticket
from bot.store.database import Database
from bot.store.pauses import ActivePause
from bot.store.values import Cache, FlowState

MAIN_LANE = "jobs"
HANDED_ON = "Handed on"  # an effect, whose text is the name of the next job


class Job(BaseModel):
    """Work to do in a repository, stored as JSON until a worker runs it.

    A job may run twice, so it looks before each write. It never waits: it enqueues a follow-up
    with a delay. Its name and fields outlive the release, so a new field needs a default.
    """

    model_config = ConfigDict(frozen=True)
    name: ClassVar[str]
    only_for_dashboard: ClassVar[bool] = False  # and so of no use where there is no server
    repo: str

    @classmethod
    def schedules(cls, config: Config) -> Iterable[tuple[str, "Job"]]:
        """Cron lines, each with the job of this kind that it fires."""
        return ()

    @property
    @abstractmethod
    def key(self) -> str:
        """What this job writes to. Jobs of a lane and repository that share a key take turns."""

    @property
    def lane(self) -> str:
        return MAIN_LANE

    @property
    def priority(self) -> int:
        return 1

    @property
    def unasked(self) -> bool:
        """Whether this is work that Sheriff started by itself, which `!pause` holds back."""
        return False

    @property
    def can_wait(self) -> bool:
        """Whether it leaves the last of GitHub's hourly budget to people's commands."""
        return self.unasked

    @property
    def needs_worker(self) -> bool:
        """Whether jobs of its kind can never be done at once."""
        return type(self).try_at_once is Job.try_at_once

    @abstractmethod
    def run(self, context: "Context") -> None:
        """Raise BadInput to give up at once, or TryLater to be run again."""

    def try_at_once(self, context: "Context") -> bool:
        """Do it as its webhook arrives, if the database alone will do, and say if that was all.

        Most events lead to nothing, and a turn in the queue costs ten times as much as finding
        that out. No job with this key is running, but earlier ones may be queued.
        """
        return False

    def give_up(self, context: "Context", reason: str) -> None:
        """Tell whoever is waiting for this job. The reason is in the log already."""

    def say_paused(self, context: "Context", pause: ActivePause) -> None:
        """Runs in place of a job that is held back, to tell a check that waits for it why."""

    def ticket(self, cause: str) -> Ticket:
        """The same job for the same cause (a delivery, or another job) gets the same id."""
        digest = hashlib.sha256(f"{cause} {self.model_dump_json()}".encode()).hexdigest()[:16]
        return Ticket(
            id=f"{cause.partition('/')[0]}/{self.name}/{digest}",
            name=self.name,
            payload=self.model_dump(mode="json"),
            lane=self.lane,
            key=f"{self.repo.lower()} {self.key}",
            priority=self.priority,
        )


class OnThread(Job):
    """Takes turns with all else that writes to this issue or pull request, commands included."""

    number: int

    @property
    def key(self) -> str:
        return f"#{self.number}"


class Unasked(Job):
    """Always Sheriff's own initiative."""

    @property
    def unasked(self) -> bool:
        return True


@dataclass(frozen=True)
class Context:
    environment: Environment
    config: Config
    policy: Policy
    github: GitHub
    database: Database
    queue: Queue
    jobs: Mapping[str, type[Job]]  # every kind, by its stored name
    cause: str  # the running job's id, the same at every attempt
    refusals: list[str] = field(default_factory=list, kw_only=True)

    def note_refusal(self, reason: object) -> None:
        """The job goes on, but is recorded as refused, since some of its work was not done."""
        self.refusals.append(str(reason))

    def note_effect(self, what: str, text: str = "") -> None:
        """For the dashboard to say what came of the job. Calls to the API note their own."""
        self.github.effects.append(Effect(what, text=text))

    @cached_property
    def mirror(self) -> Mirror:
        folder = self.environment.data / "clones" / f"{self.github.name.lower()}.git"
        url, is_workflow = self.github.repo.clone_url, self.github.has_workflow_token
        return Mirror(folder, url, self.github.token, has_workflow_token=is_workflow)

    @property
    def cache(self) -> Cache:
        return Cache(self.database, self.github.name)

    @property
    def state(self) -> FlowState:
        return FlowState(self.database, self.github.name)

    def atomically(self) -> AbstractContextManager[object]:
        """What is stored and enqueued inside is kept together, or not at all."""
        return self.database.transaction()

    def enqueue(self, job: Job, delay: float = 0) -> None:
        """A job that runs twice enqueues its follow-up once."""
        self.queue.put(job.ticket(self.cause), delay)
        self.note_effect(HANDED_ON, job.name)
