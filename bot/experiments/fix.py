"""The steps of a search for a fix, as experiments that either back end can carry out.

Each is an experiment of its own, so the model is asked between them, and never from a runner.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

from pydantic import TypeAdapter

from bot.config.runners import Runner
from bot.confirm.actions.reading import conclude
from bot.confirm.actions.remote.orders import Orders
from bot.confirm.local import Progress
from bot.confirm.probe.fixing.trial import Trial
from bot.confirm.probe.fixing.undo import UndoSearch
from bot.confirm.probe.model import Observation, Request
from bot.confirm.report import read_session
from bot.confirm.request import recipe_for
from bot.experiments.tasks import ConfirmTask, Report, Task, TaskResult
from bot.fix import proof
from bot.fix.reproduction import reproduction_of
from bot.git.repository import Repository


class ReproduceTask(ConfirmTask):
    """A confirmation whose result is a `Reproduction`."""

    kind = "fix-reproduce"

    def run_here(self, repository: Repository, runner: Runner, report: Report) -> TaskResult:
        log = _RunLog(report)
        return log.result(proof.LocalSteps(repository, runner, log.note).reproduce(self.request))

    def orders(self, runner: Runner) -> Orders:
        return replace(super().orders(runner), task=ConfirmTask.kind)

    def read(self, report: bytes) -> TaskResult:
        runs = read_session(report)
        return _result(reproduction_of(conclude(self.request, runs), runs), runs)


class _LaterStep(Task):
    request: Request  # prepared

    @property
    def commits(self) -> tuple[str, ...]:
        return self.request.head, self.request.base

    def prepared(self, repository: Repository, runner: Runner) -> Self:
        return self

    def _orders(self, task: str, given: Trial | UndoSearch, runner: Runner) -> Orders:
        """Nothing is built first, as most of these runs are of other trees than a commit's."""
        recipe = recipe_for(self.request, runner, runner.python or "python3")
        merge_into = self.request.merge_into
        return Orders(task, asdict(given), recipe, (), self.commits, merge_into=merge_into)


class TrialTask(_LaterStep):
    """Try one patch. The result is a `TrialResult`."""

    kind = "fix-trial"
    trial: Trial

    def run_here(self, repository: Repository, runner: Runner, report: Report) -> TaskResult:
        log = _RunLog(report)
        steps = proof.LocalSteps(repository, runner, log.note)
        return log.result(steps.trial(self.request, self.trial))

    def orders(self, runner: Runner) -> Orders:
        return self._orders("trial", self.trial, runner)

    def read(self, report: bytes) -> TaskResult:
        return _result(*proof.read_trial(self.trial, report))


class UndoTask(_LaterStep):
    """Find the hunks to undo. The result is an `UndoResult`."""

    kind = "fix-undo"
    search: UndoSearch

    def run_here(self, repository: Repository, runner: Runner, report: Report) -> TaskResult:
        log = _RunLog(report)
        steps = proof.LocalSteps(repository, runner, log.note)
        return log.result(steps.undo(self.request, self.search))

    def orders(self, runner: Runner) -> Orders:
        return self._orders("undo", self.search, runner)

    def read(self, report: bytes) -> TaskResult:
        return _result(*proof.read_undo(self.search, report))


@dataclass
class _RunLog:
    report: Report
    runs: Sequence[Observation] = ()

    def note(self, progress: Progress) -> None:
        self.runs = progress.observations
        self.report(progress.stage, self.runs)

    def result(self, value: object) -> TaskResult:
        return _result(value, self.runs)


def _result(value: object, runs: Sequence[Observation]) -> TaskResult:
    return TaskResult(TypeAdapter(type(value)).dump_python(value, mode="json"), runs)
