"""An audit as an experiment, which either back end can carry out."""

from typing import Self

from pydantic import TypeAdapter

from bot.audit import run
from bot.audit.compare import AuditPlan
from bot.audit.findings import Findings
from bot.audit.scope import scope_of
from bot.config.runners import Runner
from bot.confirm.actions.remote.orders import Orders
from bot.errors import BadInput
from bot.experiments.runners import runners_of
from bot.experiments.tasks import Report, Task, TaskResult
from bot.git.repository import Repository
from bot.jobs.job import Context
from bot.store.experiments import Experiment

CHECK_NAME = "Sheriff audit"
_FINDINGS = TypeAdapter(Findings)


class AuditTask(Task):
    kind = "audit"
    plan: AuditPlan

    @classmethod
    def between(cls, context: Context, base: str, head: str) -> Self:
        """Both commits must have been fetched."""
        policy = context.policy.audit
        scope = scope_of(context.mirror.repository, base, head, policy.max_files)
        return cls(plan=AuditPlan(base, head, scope, tuple(dict.fromkeys(policy.devices))))

    @property
    def commits(self) -> tuple[str, ...]:
        return self.plan.base, self.plan.head

    def prepared(self, repository: Repository, runner: Runner) -> Self:
        return self

    def run_here(self, repository: Repository, runner: Runner, report: Report) -> TaskResult:
        def running(*_: str) -> None:
            report("running", ())

        return _outcome(run.audit(repository, self.plan, runner, running, running))

    def orders(self, runner: Runner) -> Orders:
        given = {"files": self.plan.scope.files, "devices": self.plan.devices}
        recipe = run.recipe_of(runner, runner.python or "python3")
        return Orders(self.kind, given, recipe, self.commits)

    def read(self, report: bytes) -> TaskResult:
        return _outcome(run.read_report(self.plan, report))


def findings_of(experiment: Experiment) -> Findings | None:
    return None if experiment.result is None else _FINDINGS.validate_python(experiment.result)


def choose_runner(context: Context) -> Runner:
    """An audit needs no GPU, so it leaves those to others if it can."""
    runners = runners_of(context)
    if name := context.policy.audit.runner:
        fitting = [each for each in runners if each.name == name]
        lack = f"`audit.runner` names `{name}`, which is not under `runners:` in config.yaml."
    else:
        fitting = [each for each in runners if run.recipe_of(each, "").runs_python]
        lack = (
            "Sheriff has no runner for Python tests. Its operator can add one under `runners:` "
            "in config.yaml; an audit needs no GPU."
        )
    if not fitting:
        raise BadInput(lack)
    return min(fitting, key=lambda each: each.device != "cpu")


def _outcome(findings: Findings) -> TaskResult:
    return TaskResult(_FINDINGS.dump_python(findings, mode="json"))
