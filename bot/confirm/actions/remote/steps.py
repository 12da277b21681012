"""The workflow's steps: `python3 sheriff.pyz fetch`, then `build`, then `run`."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from zipfile import ZipFile

from ...probe.process import take_charge
from .fetch import fetch
from .orders import Orders
from .session import RemoteSession
from .tasks import TASKS


def main() -> None:
    parcel, step = sys.argv
    with ZipFile(parcel) as archive:
        orders = Orders.from_json(json.loads(archive.read("orders.json")))
    session = RemoteSession(Path(parcel).resolve().with_suffix(""), orders)
    {"fetch": fetch, "build": _build, "run": _run}[step](session)


def _build(session: RemoteSession) -> None:
    _leave_actions()
    for commit in session.orders.commits:
        if session.prepare(commit).problem:
            return  # the rest may never be needed


def _run(session: RemoteSession) -> None:
    _leave_actions()
    with (session.folder / "report.jsonl").open("w") as report:
        report.writelines(TASKS[session.orders.task](session, session.orders.given))


def _leave_actions() -> None:
    """The project's code has no business with the job, and leaves no process in it."""
    take_charge()
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "ACTIONS_"))]:
        del os.environ[name]
