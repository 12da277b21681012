"""What an experiment asks of a runner."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, TypeAdapter

from bot.config.runners import Runner
from bot.confirm import local
from bot.confirm.actions.reading import conclude
from bot.confirm.actions.remote.orders import Orders
from bot.confirm.judge import Confirmation
from bot.confirm.probe.model import Observation, Request
from bot.confirm.report import read_session
from bot.confirm.request import prepare, recipe_for
from bot.confirm.reruns import TrunkRecord
from bot.errors import BadInput
from bot.git.repository import Repository

# Takes the stage and the runs so far. It raises once the experiment has been called off.
Report = Callable[[local.Stage, Sequence[Observation]], None]

_CONFIRMATION = TypeAdapter(Confirmation)


@dataclass(frozen=True)
class TaskResult:
    result: Any  # JSON
    runs: Sequence[Observation] = ()

    @classmethod
    def of(cls, confirmation: Confirmation, runs: Sequence[Observation]) -> Self:
        return cls(_CONFIRMATION.dump_python(confirmation, mode="json"), runs)


@dataclass(frozen=True)
class JobRef:
    """A CI job, through all the attempts of its run."""

    run_id: int
    name: str


@dataclass(frozen=True)
class RerunPlan:
    title: str  # of the job
    head: JobRef
    base: JobRef | None
    record: TrunkRecord
    unlisted: str | None = None  # the title of the base's job, if the operator has yet to list it


class Task(BaseModel):
    """Stored as JSON, like a job: its `kind` and fields outlive the release."""

    model_config = ConfigDict(frozen=True)
    kind: ClassVar[str]

    @property
    @abstractmethod
    def commits(self) -> tuple[str, ...]:
        """The full ids of the commits that a runner fetches, with their history."""

    @abstractmethod
    def prepared(self, repository: Repository, runner: Runner) -> Self:
        """The task as it is stored. Raises BadInput if it can't be done."""

    @abstractmethod
    def run_here(self, repository: Repository, runner: Runner, report: Report) -> TaskResult:
        """Do the task on this machine."""

    @abstractmethod
    def orders(self, runner: Runner) -> Orders:
        """Describe the task to a runner in Actions: see `bot.confirm.actions.remote.tasks`."""

    @abstractmethod
    def read(self, report: bytes) -> TaskResult:
        """Judge what that runner returned, which may be anything. Raises BadReport."""


class ConfirmTask(Task):
    """Compare, and perhaps bisect. The result is the experiment's `confirmation`."""

    kind = "confirm"
    request: Request
    # For re-runs:
    job: JobRef | None = None  # that failed, at head or since
    step: str | None = None  # that stands for a test, where the log names none
    plan: RerunPlan | None = None  # made at the first look
    seen_in: int | None = None  # the id of the job whose log has the headline
    headline_digest: str | None = None  # set while the headline is left out

    def without_log_text(self) -> Self:
        """For storing where others can read. `with_headline_among` makes it whole again."""
        digest = _digest(self.request.headline) if self.request.headline else self.headline_digest
        request = replace(self.request, headline=None, headlines={}, variables={}, script=None)
        return self.model_copy(update={"request": request, "headline_digest": digest})

    def with_headline_among(self, lines: Iterable[str]) -> Self:
        found = next((line for line in lines if _digest(line) == self.headline_digest), None)
        if found is None:
            raise BadInput("The log of the job that failed is gone. Re-run it, and ask again.")
        request = replace(self.request, headline=found)
        return self.model_copy(update={"request": request, "headline_digest": None})

    @property
    def commits(self) -> tuple[str, ...]:
        return self.request.head, self.request.base

    def prepared(self, repository: Repository, runner: Runner) -> Self:
        return self.model_copy(update={"request": prepare(repository, self.request, runner)})

    def run_here(self, repository: Repository, runner: Runner, report: Report) -> TaskResult:
        runs: list[Observation] = []

        def note(progress: local.Progress) -> None:
            runs[:] = progress.observations
            report(progress.stage, runs)

        confirmation = local.confirm(repository, self.request, runner, note)
        return TaskResult.of(confirmation, runs)

    def orders(self, runner: Runner) -> Orders:
        request = self.request
        recipe = recipe_for(request, runner, runner.python or "python3")
        orders = Orders(self.kind, asdict(request), recipe, self.commits, request.commits[:-1])
        return replace(orders, merge_into=request.merge_into)

    def read(self, report: bytes) -> TaskResult:
        runs = read_session(report)
        return TaskResult.of(conclude(self.request, runs), runs)


def _digest(line: str) -> str:
    return sha256(line.encode(errors="replace")).hexdigest()[:16]
