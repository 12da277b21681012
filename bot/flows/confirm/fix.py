"""`!fix`: from the command, through one experiment for each step of the search, to the reply."""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import TypeVar

from pydantic import TypeAdapter

from bot.commands.fix import Fix
from bot.comments.render import render
from bot.confirm.probe.fixing.trial import Trial
from bot.confirm.probe.fixing.undo import UndoSearch
from bot.confirm.probe.model import Request
from bot.errors import BadInput
from bot.experiments import experiments, lifecycle
from bot.experiments.fix import ReproduceTask, TrialTask, UndoTask
from bot.experiments.runners import RERUNS, runners_of
from bot.experiments.tasks import Task
from bot.fix.proof import TrialResult, UndoResult
from bot.fix.reproduction import Reproduction
from bot.fix.search import check_fixable, find_fix
from bot.flows.confirm import offer
from bot.flows.confirm.commands import plan
from bot.github import pulls
from bot.jobs.asked import Asked
from bot.jobs.job import Context, Job
from bot.jobs.model import model_for
from bot.store.experiments import Experiment

_Result = TypeVar("_Result")
_NEEDS_RUNNER = (
    "A patch has to be proved on a runner, and none {lack}. Sheriff's operator can add one under "
    "`runners:` in config.yaml. On your own machine, try `sheriff fix`."
)


def fix(context: Context, asked: Asked, command: Fix) -> None:
    if begun := experiments.read(context, asked.purpose):  # CI may have moved on since
        experiments.resume(context, begun)
        return
    if not runners_of(context):
        raise BadInput(_NEEDS_RUNNER.format(lack="serves this repository"))
    planned = plan(context, asked, command)
    if planned.runner is RERUNS:
        raise BadInput(_NEEDS_RUNNER.format(lack="stands in for the job that failed"))
    check_fixable(planned.task.request, planned.runner)
    follow = FollowFix(
        repo=context.github.name,
        asked=asked,
        branch=planned.subject.branch,
        job=planned.job,
        untested=planned.untested,
    )
    task = ReproduceTask(request=replace(planned.task.request, narrow="no"))
    experiments.start(context, asked.purpose, task, planned.runner, follow, planned.subject.pull)


class FollowFix(Job):
    """Plays the search from its start, with the stored result of each step that has ended."""

    name = "follow-fix"
    asked: Asked
    branch: str  # where the change is, if it has landed
    job: tuple[str, str] | None  # the title and address of the CI job that failed
    untested: str | None = None  # another test or error that CI has there
    reviews_sent: int = 0  # that never appeared

    @property
    def key(self) -> str:
        return self.asked.key

    def run(self, context: Context) -> None:
        first = experiments.read(context, self.asked.purpose)
        assert first
        task, steps = ReproduceTask.model_validate(first.task), _Experiments(context, self, first)
        try:
            model = model_for(context, self.asked.purpose)
            found = find_fix(context.mirror.repository, task.request, steps, model)
        except _Unfinished as step:
            facts = {"experiment": step.experiment, "trials": steps.trials, "request": task.request}
            self.asked.reply(context, render("fix/waiting", **facts))
            return
        facts = {"fix": found, "runner": first.runner, "job": self.job, "untested": self.untested}
        if not found.proved:
            self.asked.reply(context, render("fix/none", **facts))
            return
        if first.pull:
            again = self.model_copy(update={"reviews_sent": self.reviews_sent + 1})
            made = offer.as_suggestion(context, self.asked, found, self.reviews_sent, again)
        else:
            made = offer.as_pull_request(context, self.asked, found, self.branch)
        self.asked.reply(context, render("fix/proved", **facts, offer=made))

    def give_up(self, context: Context, reason: str) -> None:
        self.asked.refuse(context, reason)


class _Unfinished(Exception):
    """The experiment is under way, or has ended with no result."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment


@dataclass
class _Experiments:
    """The search's steps. One that has not been asked for yet is started."""

    context: Context
    follower: FollowFix
    first: Experiment
    trials: int = 0

    def reproduce(self, request: Request) -> Reproduction:
        found = _result(self.first, Reproduction)
        lifecycle.fetch(self.context, ReproduceTask(request=request))  # into this clone too
        return found

    def trial(self, request: Request, trial: Trial) -> TrialResult:
        self.trials += 1
        return _result(self._experiment(TrialTask(request=request, trial=trial)), TrialResult)

    def undo(self, request: Request, search: UndoSearch) -> UndoResult:
        return _result(self._experiment(UndoTask(request=request, search=search)), UndoResult)

    def _experiment(self, task: Task) -> Experiment:
        context, first = self.context, self.first
        id = f"{first.id}/{sha256(task.model_dump_json().encode()).hexdigest()[:16]}"
        if known := experiments.read(context, id):
            return experiments.resume(context, known) if known.state == "queued" else known
        pull = pulls.get(context.github, first.pull) if first.pull else None
        if pull and pull.head.sha != first.pull_head:
            raise BadInput(
                f"`{pull.head.sha[:7]}` was pushed in the meantime. Ask again to fix that."
            )
        runner = lifecycle.runner_of(context, first)
        return experiments.start(context, id, task, runner, self.follower, pull)


def _result(experiment: Experiment, kind: type[_Result]) -> _Result:
    if experiment.state != "finished":
        raise _Unfinished(experiment)
    return TypeAdapter(kind).validate_python(experiment.result)
