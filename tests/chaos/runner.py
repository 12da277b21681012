"""Stands in for the runner of dispatched workflows: it runs nothing, and reports a regression."""

import base64
import io
import json
import lzma
import zlib
from dataclasses import asdict
from zipfile import ZipFile

from bot.confirm.probe.model import Request, Result
from tests.confirm.simulation import ERROR, play

RUNNER = {"name": "fleet", "backend": "actions", "labels": ["lab"], "device": "cpu"}
CANCELLED = "doomed"  # a workflow


def dispatched(repo):
    return [run for run in list(repo.runs) if run.event == "workflow_dispatch"]


def request_in(run):
    parcel = ZipFile(io.BytesIO(zlib.decompress(base64.b64decode(run.inputs["parcel"]))))
    return Request.from_json(
        json.loads(
            ZipFile(io.BytesIO(lzma.decompress(parcel.read("inner.xz")))).read("orders.json")
        )["given"]
    )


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
                run.add_artifact("sheriff-report", {"report.jsonl": _report(request_in(run))})
                run.jobs[0].finish("success")
                run.complete()


def _report(request):
    def behave(run, test):
        broken = run.commit == request.head
        return Result(test, "failed", ERROR) if broken else Result(test, "passed")

    _, observations = play(request, behave)
    return "".join(json.dumps(asdict(each)) + "\n" for each in observations)
