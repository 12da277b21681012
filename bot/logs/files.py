"""Tells a log from a report from an archive, by its content."""

import codecs
import re
from functools import partial

from bot.errors import BadInput
from bot.logs.failure import Reading
from bot.logs.read import Hints, read_log
from bot.logs.streams import Meter, Metered, Readable

_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!--|!DOCTYPE|testsuite)")
_ERROR_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:(?:<\?xml[^>]*>\s*)?<Error>|(?i:<!DOCTYPE html|<html)"
    rb'|\{\s*"message":.*"documentation_url")',
    re.DOTALL,
)


def read_file(stream: Readable, source: str, hints: Hints) -> list[Reading]:
    """One reading for each job's log and each report. Unreadable members become notes."""
    meter = Meter()
    file = Metered(stream, meter)
    if not file.packing:
        return _read_plain(file, source, hints)
    from bot.logs.archives import read_archive  # start-up time counts, and most files are plain

    return read_archive(file, Meter(meter), source, partial(_read_plain, hints=hints))


def _read_plain(file: Metered, source: str, hints: Hints) -> list[Reading]:
    encoding = None
    if file.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # PowerShell's `>`
        encoding = "utf-8"
        file = Metered(codecs.EncodedFile(file, encoding, "utf-16", "replace"), Meter())  # type: ignore[arg-type]
    if not file.head:
        raise BadInput("it is empty; the job may not have finished, or its log may have expired")
    if file.packing:
        raise BadInput("it is an archive within an archive; unpack it first")
    if _ERROR_PAGE.match(file.head):
        raise BadInput(
            "it is a web page or a server's error, not a log; "
            "the log may have expired, or its download may need a token"
        )
    if _XML.match(file.head):
        from bot.logs.junit import read_report

        return [read_report(file, source, encoding)]
    if hints.failed_steps is not None:
        from bot.logs.job_log import read_failed_job

        return [read_failed_job(file, source, hints)]
    if b"\t" in file.head and re.search(rb"(?m)^[^\t\n]+\t[^\t\n]+\t\S*\d-\d\dT\d\d:", file.head):
        from bot.logs.gh_run_view import read_jobs

        return read_jobs(file, source, hints)
    return [read_log(file, source, hints)]
