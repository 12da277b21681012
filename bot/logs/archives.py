"""gzip and tar files, and the zip files in which GitHub serves a run's logs and its artifacts."""

import gzip
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from bot.errors import BadInput
from bot.logs.failure import Reading
from bot.logs.members import check_count, worth_reading
from bot.logs.streams import Meter, Metered

_MAX_INDEX_BYTES = 8 * 2**20
_MAX_HEADER_BYTES = 32 * 2**10  # of a tar's member

_ReadPlain = Callable[[Metered, str], list[Reading]]
_Member = tuple[str, Callable[[], IO[bytes]]]  # its name, and how to open it


def read_archive(file: Metered, unpacked: Meter, source: str, read: _ReadPlain) -> list[Reading]:
    with _refusing_corruption():
        if file.packing != "zip":
            return _Unpacker(unpacked, read).read_stream(file, source)
        with tempfile.TemporaryFile() as copy:  # a zip's index is at its end
            while chunk := file.read(2**20):
                copy.write(chunk)
            return _Unpacker(unpacked, read).read_zip(_opened(copy), source)


class _Unpacker:
    """Reads one archive, within limits that also cover the tar and gzip files inside it."""

    def __init__(self, unpacked: Meter, read: _ReadPlain) -> None:
        self._unpacked, self._read_plain = unpacked, read
        self._members = 0

    def read_zip(self, archive: ZipFile, source: str) -> list[Reading]:
        files = [each for each in archive.infolist() if each.file_size]
        wanted = worth_reading([each.filename for each in files])
        files = [each for each in files if each.filename in wanted]
        self._unpacked.add(sum(each.file_size for each in files))  # ZipFile reads no more than this
        members = ((each.filename, partial(_open, archive, each)) for each in files)
        return self._read_members(members, source, self.read_stream)

    def read_stream(self, file: Metered, source: str) -> list[Reading]:
        """A tar file or a plain one, with or without gzip."""
        file = _gunzipped(file, self._unpacked)
        if file.packing != "tar":
            return self._read_plain(file, source)
        return self._read_members(self._tar_members(file), source, self._read_single)

    def _read_single(self, file: Metered, source: str) -> list[Reading]:
        return self._read_plain(_gunzipped(file, self._unpacked), source)

    def _tar_members(self, file: Metered) -> Iterator[_Member]:
        bounded = _Bounded(file)
        try:
            with tarfile.open(fileobj=bounded, mode="r|", errors="replace") as archive:  # type: ignore[call-overload]
                while member := archive.next():
                    self._members += 1
                    check_count(self._members)
                    bounded.limit = archive.offset + _MAX_HEADER_BYTES
                    archive.members.clear()  # or it would keep every header
                    archive.pax_headers.clear()
                    if member.isfile() and member.size:
                        yield member.name.removeprefix("./"), partial(_extract, archive, member)
        except (ValueError, IndexError) as error:  # how tarfile meets garbage in an extended header
            raise tarfile.ReadError(error) from None
        while file.read(2**20):  # gzip's checksum is at the very end
            pass

    def _read_members(
        self, members: Iterator[_Member], source: str, read: _ReadPlain
    ) -> list[Reading]:
        found: list[tuple[str, list[Reading]]] = []
        refusals: dict[str, str] = {}
        for name, open_member in members:
            path = "/".join(filter(None, (source, name)))
            try:
                with _refusing_corruption(), open_member() as stream:
                    found.append((name, read(Metered(stream, Meter()), path)))
            except BadInput as refusal:
                self._unpacked.add(0)  # an archive that is over its limits ends here
                check_count(self._members)
                refusals[name] = f"{path}: {refusal}"
        wanted = worth_reading([*dict(found), *refusals])  # a tar has no index to ask beforehand
        readings = [each for name, some in found if name in wanted for each in some]
        notes = tuple(note for name, note in refusals.items() if name in wanted)
        if not readings:
            raise BadInput("; ".join(["the archive holds no readable log or report", *notes[:1]]))
        return [*readings, Reading(notes=notes)]


class _Bounded:
    """A tar's stream, which ends at `limit`: tarfile reads a header of any size into memory."""

    def __init__(self, file: Metered) -> None:
        self.limit = _MAX_HEADER_BYTES
        self._file, self._position = file, 0

    def read(self, size: int, /) -> bytes:
        if self._position > self.limit:
            raise BadInput(f"the archive has a header of over {_MAX_HEADER_BYTES // 2**10} KiB")
        data = self._file.read(size)
        self._position += len(data)
        return data


def _gunzipped(file: Metered, unpacked: Meter) -> Metered:
    if file.packing != "gzip":
        return file
    # GzipFile asks for `seek`, but uses it only to rewind.
    return Metered(gzip.GzipFile(fileobj=file, mode="rb"), unpacked)  # type: ignore[call-overload]


def _opened(file: IO[bytes]) -> ZipFile:
    """ZipFile reads the whole index at once, so its size is checked first."""
    file.seek(max(file.tell() - 2**16 - 22, 0))
    _, found, end_record = file.read().rpartition(b"PK\x05\x06")
    entries, size = (int.from_bytes(end_record[a:b], "little") for a, b in ((6, 8), (8, 12)))
    if found:
        check_count(entries)
    if found and size > _MAX_INDEX_BYTES:
        raise BadInput(f"its index is over {_MAX_INDEX_BYTES // 2**20} MiB; give fewer files")
    return ZipFile(file)


def _open(archive: ZipFile, member: ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise BadInput("it is encrypted; unpack it first")
    # ZipFile puts no bound on what one read of the other methods unpacks to.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise BadInput("it is not compressed with deflate; unpack it first")
    if member.header_offset < 0:
        raise BadZipFile("its index points outside it")
    return archive.open(member)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    if member.issparse():  # its holes would unpack uncounted
        raise BadInput("it is a sparse file; unpack it first")
    stream = archive.extractfile(member)
    assert stream
    return stream


@contextmanager
def _refusing_corruption() -> Iterator[None]:
    try:
        yield
    except (
        BadZipFile,
        gzip.BadGzipFile,
        tarfile.TarError,
        zlib.error,
        EOFError,
        NotImplementedError,  # a version or a flag that is garbage
        UnicodeDecodeError,  # a member's name
    ) as error:
        raise BadInput(
            f"the archive is corrupt or cut short ({error}); download it again"
        ) from None
