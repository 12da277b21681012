"""A whole alternating sequence in one go, for a runner that is minutes away from the server.

What a session concludes is thrown away. The server judges its observations again.
"""

from __future__ import annotations

import json
import os
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .decision.evidence import resembles
from .decision.plan import decide
from .model import MAX_REPORT_BYTES, Conclusion, Observation, Recipe, Request, Run
from .observe import observe, set_up
from .process import supervise


def run_session(folder: Path, recipe: Recipe, orders: dict[str, Any], checkout: str) -> None:
    """Print each observation as a line of JSON, so that a job that is cut off loses only one.

    `checkout` is a shell script that fills its folder with the files of `$SHERIFF_COMMIT`.
    """
    request = Request.from_json(orders["request"])
    observations = [Observation.from_json(seen) for seen in orders["observations"]]
    problems: dict[str, str | None] = {}

    def same(one: str, other: str) -> bool:
        settled = orders["settled"] if one == request.headline else {}
        return bool(settled.get(other, resembles(one, other)))

    step: Run | Conclusion = Run.from_json(orders["first"])
    room = MAX_REPORT_BYTES
    while isinstance(step, Run):
        started, root = time.monotonic(), folder / step.commit[:16]
        if step.commit not in problems:
            problems[step.commit] = _prepare(root, recipe, step.commit, checkout)
        problem = problems[step.commit]
        seen = Observation(step, problem=problem) if problem else observe(root, recipe, step)
        observations.append(replace(seen, seconds=time.monotonic() - started))
        line = json.dumps(asdict(observations[-1]))
        if (room := room - len(line) - 1) < 0:
            return
        print(line, flush=True)
        step = decide(request, observations, same)


def _prepare(root: Path, recipe: Recipe, commit: str, checkout: str) -> str | None:
    root.mkdir()
    environment = {**os.environ, "SHERIFF_COMMIT": commit}
    ending = supervise(["sh", "-ec", checkout], root, environment, recipe.setup_timeout)
    if ending.status != 0:
        return f"The checkout {ending}: {ending.last_line[:500]}"
    return set_up(root, recipe, commit)
