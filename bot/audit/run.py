"""Carry out an audit on this machine, or read one that a runner in Actions carried out."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bot.audit.compare import AuditPlan, compare
from bot.audit.findings import Findings
from bot.config.runners import Runner
from bot.confirm.probe.model import AS_IT_IS, MAX_REPORT_BYTES, Recipe, Request, Variant
from bot.confirm.probe.test_inventory.model import Family, Inventory, running
from bot.confirm.report import BadReport
from bot.confirm.request import recipe_for
from bot.confirm.session import ProbeSession, find_python, open_session
from bot.git.repository import Repository
from bot.masking import masked

_INVENTORY = TypeAdapter(Inventory)


def audit(
    repository: Repository,
    plan: AuditPlan,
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
    with open_session(repository, runner, recipe, pulse) as session:
        on_commit(plan.base)
        before = take_inventory(session, plan, plan.base)
        on_commit(plan.head)
        return compare(plan, before, take_inventory(session, plan, plan.head, before))


def recipe_of(runner: Runner, python: str) -> Recipe:
    return recipe_for(Request("", "", device="cpu"), runner, python)


def read_report(plan: AuditPlan, report: bytes) -> Findings:
    return compare(plan, *read_inventories(report))


def read_inventories(report: bytes) -> tuple[Inventory, Inventory]:
    """A line for the base, and one for head. Raises BadReport."""
    lines = report.splitlines()
    if len(lines) != 2:
        raise BadReport("The probe's report does not cover both commits.")
    return _read(lines[0]), _read(lines[1])


def take_inventory(
    session: ProbeSession,
    plan: AuditPlan,
    commit: str,
    before: Inventory | None = None,
    variant: Variant = AS_IT_IS,
) -> Inventory:
    files, ran = plan.scope.files, running(before.families) if before else []
    try:
        if problem := session.prepare(commit, variant):
            raise BadReport(problem)
        given = {"files": files, "devices": plan.devices, "ran": ran}
        return _read(session.ask(commit, "inventory", given, session.recipe.timeout, variant))
    except BadReport as fault:
        return Inventory.failed(files, str(fault))


def _read(answer: bytes) -> Inventory:
    """The project's code ran beside the probe, so its answer may be anything."""
    if len(answer) > MAX_REPORT_BYTES:
        raise BadReport(f"The list of tests is over {MAX_REPORT_BYTES // 2**20} MB.")
    try:
        return _masked(_INVENTORY.validate_json(answer, strict=True))
    except ValidationError as error:
        raise BadReport(f"The list of tests is malformed: {error.errors()[0]['msg']}.") from None


def _masked(inventory: Inventory) -> Inventory:
    clean = cache(masked)  # thousands of tests share a reason to skip

    def cleaned(family: Family) -> Family:
        cases = {case: why and clean(why) for case, why in family.cases.items()}
        expected = {case: clean(why) for case, why in family.expected_failures.items()}
        return replace(family, cases=cases, expected_failures=expected)

    reasons: dict[str, Any] = {
        kind: {name: clean(why) for name, why in getattr(inventory, kind).items()}
        for kind in ("broken", "unchecked", "skipped", "failures")
    }
    families, uncollected = (
        tuple(map(cleaned, each)) for each in (inventory.families, inventory.uncollected)
    )
    return replace(inventory, families=families, uncollected=uncollected, **reasons)
