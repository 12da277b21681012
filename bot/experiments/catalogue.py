"""Every kind of task, by the name that it is stored under."""

from bot.experiments.audit import AuditTask
from bot.experiments.fix import ReproduceTask, TrialTask, UndoTask
from bot.experiments.tasks import ConfirmTask, Task
from bot.store.experiments import Experiment

_TASKS: dict[str, type[Task]] = {
    task.kind: task for task in (AuditTask, ConfirmTask, ReproduceTask, TrialTask, UndoTask)
}


def task_of(experiment: Experiment) -> Task:
    return _TASKS[experiment.kind].model_validate(experiment.task)
