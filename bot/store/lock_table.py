"""A process's locks, as PostgreSQL keeps them, or as the kernel does beside a SQLite file."""

import fcntl
import hashlib
import os
import struct
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import sqlalchemy as sa

# A machine that loses power closes no connection. By default, its locks would last for hours.
_NOTICE_DEATH = """SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 3; SET tcp_user_timeout = 30000"""
_LOCK = sa.text("SELECT pg_try_advisory_lock(:number)")
_UNLOCK = sa.text("SELECT pg_advisory_unlock(:number)")


class LockTable(ABC):
    """All threads share one connection or file, which is opened at first use: after any fork."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._holders: dict[int, object] = {}

    def holder(self, name: str) -> object:
        return self._holders.get(_number(name))

    def take(self, name: str, holder: object) -> bool:
        number = _number(name)
        with self._mutex:
            if number in self._holders or not self._lock(number):
                return False
            self._holders[number] = holder
            return True

    def release(self, name: str) -> None:
        with self._mutex:
            del self._holders[_number(name)]
            self._unlock(_number(name))

    def is_free(self, name: str) -> bool:
        if free := self.take(name, self):
            self.release(name)
        return free

    def renew(self) -> None:
        """Take back the locks that were lost with a connection."""
        self.is_free("")  # any question reconnects

    @abstractmethod
    def _lock(self, number: int) -> bool: ...

    @abstractmethod
    def _unlock(self, number: int) -> None: ...


class FileLocks(LockTable):
    """Each lock is one byte of an empty file, so there is nothing to clean up."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    @cached_property
    def _file(self) -> int:
        return os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)

    def _lock(self, number: int) -> bool:
        try:
            self._set(fcntl.F_WRLCK, number)
        except BlockingIOError:
            return False
        return True

    def _unlock(self, number: int) -> None:
        self._set(fcntl.F_UNLCK, number)

    def _set(self, kind: int, byte: int) -> None:
        flock = struct.pack("hhqqi", kind, os.SEEK_SET, byte, 1, 0)
        fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, flock)


class AdvisoryLocks(LockTable):
    def __init__(self, engine: sa.Engine) -> None:
        super().__init__()
        self._engine = engine
        self._session: sa.Connection | None = None

    def _lock(self, number: int) -> bool:
        try:
            return self._ask(_LOCK, number)
        except sa.exc.DBAPIError:  # the server may have restarted since the last call
            return self._ask(_LOCK, number)

    def _unlock(self, number: int) -> None:
        if self._session:
            with suppress(sa.exc.DBAPIError):  # the lock went with the session
                self._ask(_UNLOCK, number)

    def _ask(self, statement: sa.TextClause, number: int) -> bool:
        try:
            return bool((self._session or self._connect()).scalar(statement, {"number": number}))
        except sa.exc.DBAPIError:
            if self._session:
                self._session.invalidate()
            self._session = None
            raise

    def _connect(self) -> sa.Connection:
        self._session = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        self._session.exec_driver_sql(_NOTICE_DEATH)
        for number in self._holders:
            self._session.execute(_LOCK, {"number": number})
        return self._session


def _number(name: str) -> int:
    digest = hashlib.sha256(name.encode(errors="replace")).digest()
    return int.from_bytes(digest[:8]) >> 2
