"""The workflow's steps: `python3 sheriff.pyz fetch`, then `build`, then `run`."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from zipfile import ZipFile

from ...probe.process import take_charge
from .bench import Bench
from .fetch import fetch
from .orders import Orders
from .tasks import TASKS


def main() -> None:
    parcel, step = sys.argv
    with ZipFile(parcel) as archive:
        orders = Orders.from_json(json.loads(archive.read("orders.json")))
    bench = Bench(Path(parcel).resolve().with_suffix(""), orders)
    bench.folder.mkdir(exist_ok=True)
    {"fetch": fetch, "build": _build, "run": _run}[step](bench)


def _build(bench: Bench) -> None:
    _leave_actions()
    for commit in bench.orders.commits:
        if bench.prepare(commit)[0]:
            return  # the rest may never be needed


def _run(bench: Bench) -> None:
    _leave_actions()
    with (bench.folder / "report.jsonl").open("w") as report:
        report.writelines(TASKS[bench.orders.task](bench, bench.orders.given))


def _leave_actions() -> None:
    """The project's code has no business with the job, and leaves no process in it."""
    take_charge()
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "ACTIONS_"))]:
        del os.environ[name]
