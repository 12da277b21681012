"""Carry out an audit on this machine, or read one that a runner in Actions carried out."""

from collections.abc import Callable

from pydantic import TypeAdapter, ValidationError

from bot.audit.compare import Plan, compare
from bot.audit.findings import Findings
from bot.config.runners import Runner
from bot.confirm.probe.census.model import Census, running
from bot.confirm.probe.model import MAX_REPORT_BYTES, Recipe, Request
from bot.confirm.report import BadReport
from bot.confirm.request import recipe_for
from bot.confirm.session import Workshop, find_python, open_workshop
from bot.git.repository import Repository

_CENSUS = TypeAdapter(Census)


def audit(
    repository: Repository,
    plan: Plan,
    runner: Runner,
    on_commit: Callable[[str], None] = lambda _: None,
    pulse: Callable[[], None] = lambda: None,
) -> Findings:
    """`on_commit` hears of each commit before its tests are collected.

    `pulse` is called every few seconds in between. Raise from either to cancel.
    """
    recipe = recipe_of(runner, find_python(runner))
    if not plan.scope.files:
        return Findings(plan.base, plan.head)
    with open_workshop(repository, runner, recipe, pulse) as workshop:
        on_commit(plan.base)
        before = _census(workshop, plan, plan.base, [])
        on_commit(plan.head)
        return compare(plan, before, _census(workshop, plan, plan.head, running(before.families)))


def recipe_of(runner: Runner, python: str) -> Recipe:
    return recipe_for(Request("", "", device="cpu"), runner, python)


def read_report(plan: Plan, report: bytes) -> Findings:
    """A line for the base, and one for head. Raises BadReport."""
    lines = report.splitlines()
    if len(lines) != 2:
        raise BadReport("The probe's report does not cover both commits.")
    return compare(plan, *map(_read, lines))


def _census(workshop: Workshop, plan: Plan, commit: str, ran: list[str]) -> Census:
    files = plan.scope.files
    try:
        if problem := workshop.prepare(commit):
            raise BadReport(problem)
        given = {"files": files, "devices": plan.devices, "ran": ran}
        return _read(workshop.ask(commit, "census", given, workshop.recipe.timeout))
    except BadReport as fault:
        return Census.failed(files, str(fault))


def _read(answer: bytes) -> Census:
    """The project's code ran beside the probe, so its answer may be anything."""
    if len(answer) > MAX_REPORT_BYTES:
        raise BadReport(f"The list of tests is over {MAX_REPORT_BYTES // 2**20} MB.")
    try:
        return _CENSUS.validate_json(answer, strict=True)
    except ValidationError as error:
        raise BadReport(f"The list of tests is malformed: {error.errors()[0]['msg']}.") from None
