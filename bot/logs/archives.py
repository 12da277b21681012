"""gzip files, and the zip files in which GitHub serves a run's logs and its artifacts."""

import gzip
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from bot.errors import BadInput
from bot.logs.failure import Reading
from bot.logs.streams import Meter, Metered

_MAX_MEMBERS = 10_000
_MAX_INDEX_BYTES = 8 * 2**20
_GZIP = b"\x1f\x8b"
_WHOLE_JOB = re.compile(r"-?\d+_(?P<job>[^/]+)\.txt")

_ReadPlain = Callable[[Metered, str], Reading]


def read_archive(file: Metered, unpacked: Meter, source: str, read: _ReadPlain) -> list[Reading]:
    with _refusing_corruption():
        if file.head.startswith(_GZIP):
            return [read(_gunzipped(file, unpacked), source)]
        with tempfile.TemporaryFile() as copy:  # a zip's index is at its end
            while chunk := file.read(2**20):
                copy.write(chunk)
            return _read_zip(_opened(copy), unpacked, source, read)


def _gunzipped(file: Metered, unpacked: Meter) -> Metered:
    # GzipFile asks for `seek`, but uses it only to rewind.
    return Metered(gzip.GzipFile(fileobj=file, mode="rb"), unpacked)  # type: ignore[call-overload]


def _opened(file: IO[bytes]) -> ZipFile:
    """ZipFile reads the whole index at once, so its size is checked first."""
    file.seek(max(file.tell() - 2**16 - 22, 0))
    _, found, end_record = file.read().rpartition(b"PK\x05\x06")
    entries, size = (int.from_bytes(end_record[a:b], "little") for a, b in ((6, 8), (8, 12)))
    if found and (entries > _MAX_MEMBERS or size > _MAX_INDEX_BYTES):
        raise BadInput(f"the archive has over {_MAX_MEMBERS:,} files; give those that matter")
    return ZipFile(file)


def _read_zip(archive: ZipFile, unpacked: Meter, source: str, read: _ReadPlain) -> list[Reading]:
    members = _without_repeats(archive.infolist())
    unpacked.add(sum(member.file_size for member in members))  # ZipFile reads no more than this
    readings, refusals = [], []
    for member in members:
        name = "/".join(filter(None, (source, member.filename)))
        try:
            with _refusing_corruption(), _open(archive, member) as stream:
                file = Metered(stream, Meter())
                zipped_twice = file.head.startswith(_GZIP)
                readings.append(read(_gunzipped(file, unpacked) if zipped_twice else file, name))
        except BadInput as refusal:
            unpacked.add(0)  # an archive that is over its limits ends here
            refusals.append(f"{name}: {refusal}")
    if not readings:
        raise BadInput("; ".join(["the archive holds no readable log or report", *refusals[:1]]))
    return [*readings, Reading(notes=tuple(refusals))]


def _open(archive: ZipFile, member: ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise BadInput("it is encrypted; unpack it first")
    # ZipFile puts no bound on what one read of the other methods unpacks to.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise BadInput("it is not compressed with deflate; unpack it first")
    if member.header_offset < 0:
        raise BadZipFile("its index points outside it")
    return archive.open(member)


def _without_repeats(members: list[ZipInfo]) -> list[ZipInfo]:
    """A run's archive holds each job's log twice: whole, and in a folder, step by step."""
    jobs = {found["job"] for each in members if (found := _WHOLE_JOB.fullmatch(each.filename))}
    skipped = {*jobs, "__MACOSX"}
    return [
        each for each in members if each.file_size and each.filename.split("/")[0] not in skipped
    ]


@contextmanager
def _refusing_corruption() -> Iterator[None]:
    try:
        yield
    except (
        BadZipFile,
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
        NotImplementedError,  # a version or a flag that is garbage
        UnicodeDecodeError,  # a member's name
    ) as error:
        raise BadInput(
            f"the archive is corrupt or cut short ({error}); download it again"
        ) from None
