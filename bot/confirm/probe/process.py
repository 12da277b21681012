"""Run a command under a time limit, and leave none of its processes behind."""

from __future__ import annotations

import atexit
import ctypes
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .limits import Limits, descendants
from .model import DUMP_STACKS, Recipe

_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_KEPT_BYTES = 64 * 1024
_SECONDS_BETWEEN_CHECKS = 0.25
_MOST_THREADS = 30_000  # for what multiplies faster than the checks come
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


@dataclass(frozen=True)
class ProcessExit:
    status: int | None  # None: out of time. Negative: killed by that signal.
    output: str  # the end of standard output and standard error

    def __str__(self) -> str:
        if self.status is None:
            return "timed out"
        if self.status < 0:
            return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exited with status {self.status}"

    @property
    def last_line(self) -> str:
        return self.output.strip().rpartition("\n")[2].strip()

    @property
    def last_words(self) -> str:
        """To end a sentence about the process with."""
        return f": {self.last_line[:500]}" if self.last_line else "."


def take_charge() -> None:
    """Make this process answerable for all that it starts, even if it is told to stop."""
    for number in _STOPS:
        signal.signal(number, _stop)
    atexit.register(_kill_orphans)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # daemons become our children, not init's
        prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
        with suppress(OSError):  # short of memory, the kernel is to kill a test and not the worker
            Path("/proc/self/oom_score_adj").write_text("1000")
        if not 0 <= resource.getrlimit(resource.RLIMIT_NPROC)[0] <= _MOST_THREADS:
            resource.setrlimit(resource.RLIMIT_NPROC, (_MOST_THREADS, _MOST_THREADS))


def _stop(number: int, _: object) -> None:
    for other in _STOPS:  # a second signal must not cut the tidying short
        signal.signal(other, signal.SIG_IGN)
    sys.exit(128 + number)


def supervise(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], seconds: float, recipe: Recipe
) -> ProcessExit:
    """Run a command to its end. Raises Unusable if it exceeds one of the recipe's limits.

    Only for a process that has called `take_charge`: afterwards, all its children are dead.
    """
    limits = Limits(recipe)
    # A file, not a pipe: a daemon that inherits a pipe would keep us waiting.
    with tempfile.TemporaryFile() as log:
        try:
            child = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            return ProcessExit(127, f"Can't start {argv[0]}: {error.strerror}")
        try:
            status = _wait(child, seconds, lambda: limits.enforce(os.fstat(log.fileno()).st_size))
        finally:
            _kill_all(child)
        log.seek(max(0, log.seek(0, os.SEEK_END) - _KEPT_BYTES))
        output = log.read(_KEPT_BYTES).decode(errors="replace")
        # A crash interrupts whatever line was being printed.
        return ProcessExit(status, re.sub(r"(?<=.)(?=Fatal Python error: )", "\n", output))


def _wait(child: subprocess.Popen[bytes], seconds: float, check: Callable[[], None]) -> int | None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        with suppress(subprocess.TimeoutExpired):
            return child.wait(min(left, _SECONDS_BETWEEN_CHECKS))
        check()
    child.send_signal(DUMP_STACKS)
    time.sleep(0.2)
    return None


def _kill_all(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    _kill_orphans()


def _kill_orphans() -> None:
    while _has_children() and (orphans := descendants()):  # usually, /proc need not be read
        for pid in orphans:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in orphans:  # each death hands us the next generation
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)  # which may reap one that is dead already
    except ChildProcessError:
        return False
    return True
