"""What a test process writes down as it goes, so that a crash loses nothing."""

from __future__ import annotations

import faulthandler
import json
import os
import re
from pathlib import Path
from time import time

from ..imports import foreign_module
from ..model import DUMP_STACKS
from ..names import Selector

ORDERS = "SHERIFF_PROBE_ORDERS"
_KEPT_CHARACTERS = 12_000
# After one of these, every use of the GPU in that process fails in the same way.
_DEVICE_FAULT = re.compile(
    r"(?:CUDA|HIP) error: (?:device-side assert|an illegal|misaligned address|unspecified launch)"
    r"|UR_RESULT_ERROR_DEVICE_LOST"
)


class Journal:
    """The test process's end. `python.py` writes its orders, and reads its entries."""

    def __init__(self) -> None:
        orders = json.loads(Path(os.environ.pop(ORDERS)).read_text())
        self._root = Path(orders["root"])
        self._scope: str = orders["scope"]
        self._selectors = [Selector(**selector) for selector in orders["selectors"]]
        self._done = set(orders["done"])
        self._pid = os.getpid()
        self._spoilt = False
        self._file = os.open(orders["journal"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        faulthandler.register(DUMP_STACKS, os.dup(2))

    def choose(self, test_ids: list[str]) -> set[str]:
        """Which of the collected tests to run."""
        wanted = [test for selector in self._selectors for test in selector.pick(test_ids)]
        self.write("collected", ids=wanted)
        self.check_imports()
        chosen = {"alone": wanted, "file": test_ids, "import": []}[self._scope]
        return set(chosen) - self._done

    def outcome(self, test_id: str, status: str, headline: str = "", output: str = "") -> None:
        if len(output) > _KEPT_CHARACTERS:
            output = (
                f"{output[: _KEPT_CHARACTERS // 4]}\n...\n{output[-_KEPT_CHARACTERS * 3 // 4 :]}"
            )
        headline = headline.strip().partition("\n")[0][:500]
        self.write("outcome", id=test_id, status=status, headline=headline, output=output)
        self._spoilt |= status == "failed" and bool(_DEVICE_FAULT.search(output))

    def finish_test(self) -> None:
        """After a device fault, leave the other tests to a new process, or they would share it."""
        self.write("finished")
        if self._spoilt and self._scope == "alone":
            self.check_imports()
            self.write("spoilt")
            os._exit(1)

    def check_imports(self) -> None:
        if foreign := foreign_module(self._root):
            self.write("foreign", file=foreign)

    def write(self, event: str, **facts: object) -> None:
        if os.getpid() == self._pid:  # a test's forked child must not speak for it
            os.write(
                self._file, json.dumps({"event": event, "at": time(), **facts}).encode() + b"\n"
            )

    def relative(self, path: str | Path) -> str:
        return os.path.relpath(path, self._root)
