"""What a dispatch can ask for. Each task yields its report, as lines of JSON.

A parcel holds only the code of its own task, so each imports that when it runs.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ....ci.errors import is_same_kind
from ...probe.model import AS_IT_IS, BLAMING, MAX_REPORT_BYTES, Observation, Request, Run, Variant
from .session import RemoteSession


def confirm(session: RemoteSession, given: dict[str, Any]) -> Iterator[str]:
    request, room = Request.from_json(given), MAX_REPORT_BYTES
    seen: list[Observation] = []
    while run := _next_run(request, seen):
        seen.append(session.observe(run))
        line = json.dumps(asdict(seen[-1])) + "\n"
        if (room := room - len(line)) < 0:
            return
        yield line


def _next_run(request: Request, seen: list[Observation]) -> Run | None:
    """The server reads headlines better, and may find two alike. So serve either view."""
    from ...probe.decision.plan import decide

    step = decide(request, seen, is_same_kind)
    if not isinstance(step, Run) and step.verdict not in BLAMING:
        step = decide(request, seen, lambda one, other: True)
    return step if isinstance(step, Run) else None


def audit(session: RemoteSession, given: dict[str, Any]) -> Iterator[str]:
    """An inventory of the base, and then one of head."""
    sides = [(commit, AS_IT_IS) for commit in session.orders.commits]
    return _inventories(session, sides, given["files"], given["devices"])


def trial(session: RemoteSession, given: dict[str, Any]) -> Iterator[str]:
    """The runs of a patch. If they bear it out, an empty line and the audit's two inventories."""
    from ...probe.fixing.trial import Trial, try_patch

    plan, report = Trial.from_json(given), _Report(session)
    outcome = try_patch(plan, report.observe)
    yield from report.lines
    if not outcome.refusal:
        yield "\n"
        sides = [(plan.head, AS_IT_IS), (plan.head, plan.variant)]
        yield from _inventories(session, sides, plan.audited, plan.devices)


def undo(session: RemoteSession, given: dict[str, Any]) -> Iterator[str]:
    from ...probe.fixing.undo import UndoSearch, hunks_to_undo

    report = _Report(session)
    hunks_to_undo(UndoSearch.from_json(given), report.observe)
    yield from report.lines


@dataclass
class _Report:
    session: RemoteSession
    lines: list[str] = field(default_factory=list)

    def observe(self, run: Run) -> Observation:
        seen = self.session.observe(run)
        self.lines.append(json.dumps(asdict(seen)) + "\n")
        return seen


def _inventories(
    session: RemoteSession,
    sides: Sequence[tuple[str, Variant]],
    files: Sequence[str],
    devices: Sequence[str],
) -> Iterator[str]:
    from ...probe.test_inventory.model import Family, Inventory, running
    from ...probe.test_inventory.take import take_inventory

    ran: list[str] = []
    for side in sides:
        if problem := session.prepare(*side).problem:
            inventory = asdict(Inventory.failed(files, problem))
        else:
            root, recipe = session.root(*side), session.orders.recipe
            inventory = take_inventory(root, recipe, files, devices, ran)
        ran = running(Family(**family) for family in inventory["families"])
        yield json.dumps(inventory) + "\n"


TASKS: dict[str, Callable[[RemoteSession, dict[str, Any]], Iterator[str]]] = {
    "confirm": confirm,
    "audit": audit,
    "trial": trial,
    "undo": undo,
}
