"""What a dispatch can ask for. Each task yields its report, as lines of JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from ...probe.decision.plan import decide
from ...probe.model import MAX_REPORT_BYTES, Observation, Request, Run
from .bench import Bench


def confirm(bench: Bench, given: dict[str, Any]) -> Iterator[str]:
    request, room = Request.from_json(given), MAX_REPORT_BYTES
    seen: list[Observation] = []
    while run := _next_run(request, seen):
        seen.append(bench.observe(run))
        line = json.dumps(asdict(seen[-1])) + "\n"
        if (room := room - len(line)) < 0:
            return
        yield line


def _next_run(request: Request, seen: list[Observation]) -> Run | None:
    """The server may find two failures alike where we don't, so run until either view is served."""
    step = decide(request, seen)
    if not isinstance(step, Run):
        step = decide(request, seen, lambda one, other: True)
    return step if isinstance(step, Run) else None


def audit(bench: Bench, given: dict[str, Any]) -> Iterator[str]:
    """A census of the base, and then one of head. Only an audit's parcel holds that code."""
    from ...probe.census.model import Census, Family, running
    from ...probe.census.take import take_census

    files, devices, recipe = given["files"], given["devices"], bench.orders.recipe
    ran: list[str] = []
    for commit in bench.orders.commits:
        if problem := bench.prepare(commit)[0]:
            census = asdict(Census.failed(files, problem))
        else:
            census = take_census(bench.root(commit), recipe, files, devices, ran)
        ran = running(Family(**family) for family in census["families"])
        yield json.dumps(census) + "\n"


TASKS: dict[str, Callable[[Bench, dict[str, Any]], Iterator[str]]] = {
    "confirm": confirm,
    "audit": audit,
}
