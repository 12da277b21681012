"""What a dispatch can ask for. Each task yields its report, as lines of JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from ....ci.errors import is_same_kind
from ...probe.model import BLAMING, MAX_REPORT_BYTES, Observation, Request, Run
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
    from ...probe.decision.plan import decide  # an audit's parcel has no room for it

    step = decide(request, seen, is_same_kind)
    if not isinstance(step, Run) and step.verdict not in BLAMING:
        step = decide(request, seen, lambda one, other: True)
    return step if isinstance(step, Run) else None


def audit(session: RemoteSession, given: dict[str, Any]) -> Iterator[str]:
    """An inventory of the base, and then one of head. Only an audit's parcel holds that code."""
    from ...probe.test_inventory.model import Family, Inventory, running
    from ...probe.test_inventory.take import take_inventory

    files, devices, recipe = given["files"], given["devices"], session.orders.recipe
    ran: list[str] = []
    for commit in session.orders.commits:
        if problem := session.prepare(commit).problem:
            inventory = asdict(Inventory.failed(files, problem))
        else:
            inventory = take_inventory(session.root(commit), recipe, files, devices, ran)
        ran = running(Family(**family) for family in inventory["families"])
        yield json.dumps(inventory) + "\n"


TASKS: dict[str, Callable[[RemoteSession, dict[str, Any]], Iterator[str]]] = {
    "confirm": confirm,
    "audit": audit,
}
