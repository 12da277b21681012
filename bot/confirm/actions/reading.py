"""What comes back from the workflow. The project's code ran beside it, so it may be anything."""

import io
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from bot.confirm.judge import Confirmation, judge
from bot.confirm.probe.model import MAX_REPORT_BYTES, Observation, Request, Run
from bot.confirm.report import BadReport

ARTIFACT = "sheriff-report"


def unpack(download: IO[bytes]) -> bytes:
    """The report in the artifact. Nothing is read or inflated past the limit."""
    too_big = BadReport(f"The probe's report is over {MAX_REPORT_BYTES // 2**20} MB.")
    data = download.read(MAX_REPORT_BYTES + 1)
    if len(data) > MAX_REPORT_BYTES:
        raise too_big
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            entry = archive.getinfo("report.jsonl")
            if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # others inflate unbounded
                raise BadZipFile
            with archive.open(entry) as file:
                report = file.read(MAX_REPORT_BYTES + 1)
    except (BadZipFile, KeyError, EOFError, RuntimeError, ValueError, zlib.error):
        raise BadReport("The run's artifact holds no report that can be read.") from None
    if len(report) > MAX_REPORT_BYTES:
        raise too_big
    return report


def conclude(request: Request, runs: Sequence[Observation]) -> Confirmation:
    """The server's own verdict on the runs. The runner's is never asked for."""
    commits = {request.base, request.head, *request.commits}
    if len(runs) > request.max_runs + 1 or any(seen.run.commit not in commits for seen in runs):
        raise BadReport("The probe's report holds runs that Sheriff did not ask for.")
    step = judge(request, runs)
    if isinstance(step, Run):
        # With nothing left to spend, the judge says what these runs show.
        step = judge(replace(request, max_runs=0), runs)
        assert isinstance(step, Confirmation)
        reasons = (r.replace("the cap of 0 runs", "the runner's last run") for r in step.reasons)
        step = replace(step, request=request, reasons=tuple(reasons))
    return step
