"""The back end that runs tests on this machine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from time import monotonic
from typing import Literal

from bot.config.runners import Runner
from bot.confirm.gpu_lock import hold_gpus
from bot.confirm.judge import Confirmation, judge
from bot.confirm.probe.model import Device, Observation, Request, Run
from bot.confirm.report import BadReport, read_observation
from bot.confirm.request import prepare, recipe_for
from bot.confirm.session import ProbeSession, find_python, open_session
from bot.git.repository import Repository

Stage = Literal["queued", "building", "running"]


@dataclass(frozen=True)
class Progress:
    stage: Stage
    run: Run  # the one in hand
    observations: tuple[Observation, ...]  # so far


def confirm(
    repository: Repository,
    request: Request,
    runner: Runner,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Confirmation:
    """Run tests until there is a verdict.

    `on_progress` hears of every change, and every few seconds in between. To cancel, raise from it.
    Raises `BadInput` for a wrong commit, name or interpreter, or a sandbox that will not start.
    """
    request = prepare(repository, request, runner)
    with local_runs(repository, request, runner, on_progress) as runs:
        while isinstance(step := judge(request, runs.observations), Run):
            runs.observe(step)
    if runs.session.empty_submodules:
        names = ", ".join(sorted(runs.session.empty_submodules))
        step = replace(
            step, reasons=(*step.reasons, f"These submodules were not at hand: {names}.")
        )
    return step


@dataclass
class LocalRuns:
    """Carries out runs one after another, and keeps what came of them."""

    session: ProbeSession
    report: Callable[[Stage, Run], None]
    observations: list[Observation]
    device: Device | None = None  # once it is known

    def observe(self, run: Run) -> Observation:
        on_cpu = "cpu" in (
            self.session.recipe.device,
            run.purpose,
            self.device and self.device.kind,
        )
        self.observations.append(_execute(self.session, run, on_cpu, self.report))
        self.device = self.device or self.observations[0].device
        if run.variant.parent:  # no set of hunks runs twice
            self.session.discard(run.commit, run.variant)
        return self.observations[-1]


@contextmanager
def local_runs(
    repository: Repository,
    request: Request,
    runner: Runner,
    on_progress: Callable[[Progress], None],
) -> Iterator[LocalRuns]:
    """For a prepared request."""
    observations: list[Observation] = []
    in_hand: tuple[Stage, Run] | None = None

    def pulse() -> None:
        if in_hand:
            on_progress(Progress(*in_hand, tuple(observations)))

    def report(stage: Stage, run: Run) -> None:
        nonlocal in_hand
        in_hand = stage, run
        pulse()

    recipe = recipe_for(request, runner, find_python(runner))
    base_python = request.base_python and find_python(runner, request.base_python)
    with open_session(
        repository, runner, recipe, pulse, request.merge_into, base_python
    ) as session:
        yield LocalRuns(session, report, observations)
        pulse()  # with the last run


def _execute(
    session: ProbeSession, run: Run, on_cpu: bool, report: Callable[[Stage, Run], None]
) -> Observation:
    started = monotonic()
    if not session.is_ready(run.commit, run.variant):
        report("building", run)
    problem, building = session.prepare(run.commit, run.variant), monotonic() - started
    if problem:
        return Observation(run, building, problem=problem)
    with nullcontext() if on_cpu else hold_gpus(session.runner.gpus, lambda: report("queued", run)):
        report("running", run)
        started = monotonic()
        observation = _observe(session, run)
    # Which run this was, and how long it took, are not the probe's to say.
    hunks, groups = session.choice if run.variant.parent else ((), ())
    seconds = building + monotonic() - started
    return replace(observation, run=run, seconds=seconds, hunks=hunks, groups=groups)


def _observe(session: ProbeSession, run: Run) -> Observation:
    seconds = session.recipe.timeout * max(2, len(run.tests))
    try:
        answer = session.ask(run.commit, "run", {"run": asdict(run)}, seconds, run.variant)
        return read_observation(answer)
    except BadReport as error:
        return Observation(run, problem=str(error))
