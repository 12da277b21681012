"""Streams that are counted as they are read, since the sizes in an archive's headers can lie."""

from collections.abc import Iterator
from typing import Literal, Protocol

from bot.errors import BadInput

MAX_BYTES = 4 * 2**30  # of one file, or of all that an archive unpacks to
_MAX_EXPANSION = 250  # real logs compress by a factor of 5 to 50
_FREE_EXPANSION = 128 * 2**20  # below this size, any factor is harmless
_HEAD_BYTES = 2048
_PIECE_BYTES = 2**18


class Readable(Protocol):
    """A file, a pipe or a download. It need not seek."""

    def read(self, size: int, /) -> bytes: ...


class Meter:
    """Counts bytes. If they are being unpacked, `packed` counts those that they come from."""

    def __init__(self, packed: "Meter | None" = None) -> None:
        self.total = 0
        self._packed = packed

    def add(self, count: int) -> None:
        self.total += count
        check_size(self.total)
        if self._packed and self.total > max(_FREE_EXPANSION, _MAX_EXPANSION * self._packed.total):
            raise BadInput(
                f"it unpacks to more than {_MAX_EXPANSION} times its size, as a zip bomb does; "
                "if it is a real log, unpack it first"
            )


class Metered:
    """A counted stream whose `head` can be looked at first, however little each read gives."""

    def __init__(self, stream: Readable, meter: Meter) -> None:
        self._stream, self._meter = stream, meter
        self.head = b""
        while len(self.head) < _HEAD_BYTES and (more := stream.read(_HEAD_BYTES - len(self.head))):
            self.head += more
        self._unread = self.head

    @property
    def packing(self) -> Literal["gzip", "zip", "tar"] | None:
        if self.head.startswith(b"\x1f\x8b"):
            return "gzip"
        if self.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return "zip"
        return "tar" if self.head.startswith((b"ustar\0", b"ustar  \0"), 257) else None

    def read(self, size: int, /) -> bytes:
        data, self._unread = self._unread[:size], self._unread[size:]
        if len(data) < size:
            data += self._stream.read(size - len(data))
        if len(data) > size:  # a decoder counts characters
            data, self._unread = data[:size], data[size:]
        self._meter.add(len(data))
        return data


def pieces(stream: Readable, ending: bytes) -> Iterator[bytes]:
    """The stream in pieces of bounded size, each cut after an `ending` if it has one."""
    rest = b""
    while more := stream.read(_PIECE_BYTES):
        rest += more
        if len(rest) >= _PIECE_BYTES:
            cut = rest.rfind(ending) + 1 or len(rest)
            yield rest[:cut]
            rest = rest[cut:]
    if rest:
        yield rest


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        limit = f"{MAX_BYTES // 2**30} GiB"
        raise BadInput(f"it is over the limit of {limit}; give the part that failed")
