"""Tells a log from a report from an archive by its content, and holds each to its limits."""

import gzip
import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

from bot.errors import BadInput
from bot.logs.failure import Reading
from bot.logs.read import Hints, read_log

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MAX_BYTES = 4 * 2**30  # of one file, or of all that an archive unpacks to
_MAX_MEMBERS = 10_000
_MAX_EXPANSION = 250  # real logs compress by a factor of 10 to 50
_FREE_EXPANSION = 128 * 2**20  # below this size, any factor is harmless
_HEAD_BYTES = 2048
_BUFFER_BYTES = 2**18

_GZIP = b"\x1f\x8b"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_XML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml|!--|!DOCTYPE|testsuite)|\xff\xfe<\0|\xfe\xff\0<")
_ERROR_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:(?:<\?xml[^>]*>\s*)?<Error>|(?i:<!DOCTYPE html|<html)"
    rb'|\{\s*"message":.*"documentation_url")',
    re.DOTALL,
)
_WHOLE_JOB = re.compile(r"-?\d+_(?P<job>[^/]+)\.txt")
_CORRUPT = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError)


class _Meter:
    """Counts bytes as they are unpacked, since the sizes in an archive's headers can lie."""

    def __init__(self, packed: Callable[[], int] | None = None) -> None:
        self.total = 0
        self._packed = packed

    def add(self, count: int) -> None:
        self.total += count
        check_size(self.total)
        if self._packed and self.total > max(_FREE_EXPANSION, _MAX_EXPANSION * self._packed()):
            raise BadInput(
                f"it unpacks to more than {_MAX_EXPANSION} times its size, as a zip bomb does; "
                "if it is a real log, unpack it first"
            )


class _Metered(io.RawIOBase):
    """A stream whose start can be looked at first, however few bytes each read of it gives."""

    def __init__(self, stream: BinaryIO | io.BufferedIOBase, meter: _Meter) -> None:
        self._stream, self._meter = stream, meter
        self.head = b""
        while len(self.head) < _HEAD_BYTES and (more := stream.read(_HEAD_BYTES - len(self.head))):
            self.head += more
        self._unread = io.BytesIO(self.head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        data = self._unread.read(len(view)) or self._stream.read(len(view))
        view[: len(data)] = data
        self._meter.add(len(data))
        return len(data)

    def buffered(self) -> BinaryIO:
        return io.BufferedReader(self, _BUFFER_BYTES)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise BadInput(
            f"it is over the limit of {MAX_BYTES // 2**30} GiB; give the part that failed"
        )


def read_file(stream: BinaryIO, source: str, hints: Hints) -> list[Reading]:
    """One reading for each log and report. An archive's unreadable members become notes."""
    packed = _Meter()
    file = _Metered(stream, packed)
    unpacked = _Meter(lambda: packed.total)
    if file.head.startswith(_ZIP):
        with tempfile.TemporaryFile() as copy:  # a zip's index is at its end
            shutil.copyfileobj(file, copy)
            return _read_zip(copy, source, hints, unpacked)
    return [_read_one(file, source, hints, unpacked)]


def _read_one(file: _Metered, source: str, hints: Hints, unpacked: _Meter) -> Reading:
    try:
        if file.head.startswith(_GZIP):
            file = _Metered(gzip.GzipFile(fileobj=file.buffered()), unpacked)
        if not file.head:
            raise BadInput(
                "it is empty; the job may not have finished, or its log may have expired"
            )
        if _ERROR_PAGE.match(file.head):
            raise BadInput(
                "it is a web page or a server's error, not a log; "
                "the log may have expired, or its download may need a token"
            )
        if _XML.match(file.head):
            from bot.logs.junit import read_report  # logs need no XML parser, and start-up counts

            return read_report(file.buffered(), source)
        return read_log(file.buffered(), source, hints)
    except _CORRUPT as error:
        raise _corrupt(error) from None


def _read_zip(file: BinaryIO, source: str, hints: Hints, unpacked: _Meter) -> list[Reading]:
    try:
        archive = zipfile.ZipFile(file)
    except (*_CORRUPT, ValueError) as error:
        raise _corrupt(error) from None
    members = _members(archive)
    unpacked_size = sum(member.file_size for member in members)
    unpacked.add(unpacked_size)  # zipfile stops reading a member at its stated size
    readings, refusals = [], []
    for member in members:
        name = "/".join(filter(None, (source, member.filename)))
        try:
            readings.append(_read_member(archive, member, name, hints, unpacked))
        except BadInput as refusal:
            unpacked.add(0)  # an archive that is over its limits ends here
            refusals.append(f"{name}: {refusal}")
    if not readings:
        raise BadInput("; ".join(["the archive holds no readable log or report", *refusals[:1]]))
    return [*readings, Reading(notes=tuple(refusals))]


def _read_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, hints: Hints, unpacked: _Meter
) -> Reading:
    if member.flag_bits & 1:
        raise BadInput("it is encrypted; unpack it first")
    # zipfile puts no bound on what one read of the other methods unpacks to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInput("it is not compressed with deflate; unpack it first")
    try:
        with archive.open(member) as stream:
            return _read_one(_Metered(stream, _Meter()), name, hints, unpacked)
    except (*_CORRUPT, OSError, UnicodeDecodeError) as error:
        raise _corrupt(error) from None


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """A run's archive holds each job's log twice: whole, and in a folder, step by step."""
    members = archive.infolist()
    if len(members) > _MAX_MEMBERS:
        raise BadInput(f"the archive has over {_MAX_MEMBERS:,} files; give those that matter")
    jobs = {found["job"] for each in members if (found := _WHOLE_JOB.fullmatch(each.filename))}
    skipped = {*jobs, "__MACOSX"}
    return [
        each for each in members if each.file_size and each.filename.split("/")[0] not in skipped
    ]


def _corrupt(error: Exception) -> BadInput:
    return BadInput(f"the archive is corrupt or cut short ({error}); download it again")
