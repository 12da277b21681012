"""Tells a log from a report from an archive, by its content."""

import re
from functools import partial

from bot.errors import BadInput
from bot.logs.failure import Reading
from bot.logs.read import Hints, read_log
from bot.logs.streams import Meter, Metered, Readable

_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06")
_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!--|!DOCTYPE|testsuite)|\xff\xfe<\0|\xfe\xff\0<")
_ERROR_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:(?:<\?xml[^>]*>\s*)?<Error>|(?i:<!DOCTYPE html|<html)"
    rb'|\{\s*"message":.*"documentation_url")',
    re.DOTALL,
)


def read_file(stream: Readable, source: str, hints: Hints) -> list[Reading]:
    """One reading for each log and report. An archive's unreadable members become notes."""
    meter = Meter()
    file = Metered(stream, meter)
    if not file.head.startswith(_ARCHIVES):
        return [_read_plain(file, source, hints)]
    from bot.logs.archives import read_archive  # start-up time counts, and most files are plain

    return read_archive(file, Meter(meter), source, partial(_read_plain, hints=hints))


def _read_plain(file: Metered, source: str, hints: Hints) -> Reading:
    if not file.head:
        raise BadInput("it is empty; the job may not have finished, or its log may have expired")
    if file.head.startswith(_ARCHIVES):
        raise BadInput("it is an archive within an archive; unpack it first")
    if _ERROR_PAGE.match(file.head):
        raise BadInput(
            "it is a web page or a server's error, not a log; "
            "the log may have expired, or its download may need a token"
        )
    if _XML.match(file.head):
        from bot.logs.junit import read_report

        return read_report(file, source)
    if hints.failed_steps is not None:
        from bot.logs.job_log import read_failed_job

        return read_failed_job(file, source, hints)
    return read_log(file, source, hints)
