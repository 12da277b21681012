"""Stands in for the runner of dispatched workflows. It runs nothing: head fails, and all else passes."""

import base64
import io
import json
import lzma
import zlib
from dataclasses import asdict
from zipfile import ZipFile

from bot.confirm.actions.remote.orders import Orders
from bot.confirm.probe.fixing.trial import Trial, try_patch
from bot.confirm.probe.model import Observation, Request, Result
from bot.confirm.probe.test_inventory.model import Inventory
from tests.confirm.simulation import ERROR, play

RUNNER = {"name": "fleet", "backend": "actions", "labels": ["lab"], "device": "cpu"}
CANCELLED = "doomed"  # a workflow


def dispatched(repo):
    return [run for run in list(repo.runs) if run.event == "workflow_dispatch"]


def orders_in(run):
    parcel = ZipFile(io.BytesIO(zlib.decompress(base64.b64decode(run.inputs["parcel"]))))
    inner = ZipFile(io.BytesIO(lzma.decompress(parcel.read("inner.xz"))))
    return Orders.from_json(json.loads(inner.read("orders.json")))


def cancel(run):
    run.add_job("test", "cancelled")
    run.complete()


def advance(repo):
    """Start each run that is queued, and finish each that had started."""
    with repo.acting():
        for run in repo.runs:
            if run.name == CANCELLED and not run.conclusion:
                cancel(run)
        for run in dispatched(repo):
            if run.status == "queued":
                run.jobs[0].start("runner-1")
                run.start()
            elif run.status == "in_progress":
                run.add_artifact("sheriff-report", {"report.jsonl": _report(orders_in(run))})
                run.jobs[0].finish("success")
                run.complete()


def _report(orders):
    def behave(run, test):
        broken = run.commit == orders.given["head"] and not run.variant.patch
        return Result(test, "failed", ERROR) if broken else Result(test, "passed")

    def observe(run):
        seen.append(Observation(run, results=tuple(behave(run, test) for test in run.tests)))
        return seen[-1]

    if orders.task == "confirm":
        return _lines(play(Request.from_json(orders.given), behave)[1])
    seen = []
    try_patch(Trial.from_json(orders.given), observe)
    return f"{_lines(seen)}\n{_lines([Inventory()] * 2)}"


def _lines(records):
    return "".join(json.dumps(asdict(each)) + "\n" for each in records)
