"""What a test process writes down as it goes, so that a crash loses nothing."""

from __future__ import annotations

import faulthandler
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from time import time

from ..imports import foreign_module
from ..model import DUMP_STACKS, MAX_TESTS, Run
from ..names import Selector

ORDERS = "SHERIFF_PROBE_ORDERS"
_KEPT_CHARACTERS = 12_000
_FEW_TESTS = 5
# After one of these, every use of the GPU in that process fails in the same way.
_DEVICE_FAULT = re.compile(
    r"(?:CUDA|HIP) error: (?:device-side assert|an illegal|misaligned address|unspecified launch)"
    r"|UR_RESULT_ERROR_DEVICE_LOST"
)


class Journal:
    """The test process's end. `record.py` writes its orders, and reads its entries."""

    def __init__(self) -> None:
        orders = json.loads(Path(os.environ.pop(ORDERS)).read_text())
        self.root = Path(orders["root"])
        self.run = Run.from_json(orders["run"])
        self._selectors = [Selector(**selector) for selector in orders["selectors"]]
        self._done = set(orders["done"])
        self._pid = os.getpid()
        self._spoilt = False
        self._file = os.open(orders["journal"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        faulthandler.register(DUMP_STACKS, os.dup(2))

    def needs(self, file: Path) -> bool:
        """Whether the file is worth importing."""
        path = self.relative(file)
        return self.run.scope == "suite" or any(each.covers(path) for each in self._selectors)

    def wants(self, test_id: str) -> bool:
        return any(selector.pick([test_id]) for selector in self._selectors)

    def choose(
        self, test_ids: list[str], parameters: Callable[[str], str] = lambda _: ""
    ) -> set[str]:
        """Which of the collected tests to run. `parameters` gives a digest of a test's."""
        wanted = [test for selector in self._selectors for test in selector.pick(test_ids)]
        earlier = first = self._earlier(test_ids, set(wanted))
        if self.run.after is not None:
            first = [test for start, stop in self.run.after for test in earlier[start:stop]]
        self.write(
            "collected",
            ids=wanted,
            parameters={test: parameters(test) for test in wanted[:MAX_TESTS]},
            earlier=len(earlier),
            ran_first=first if len(first) <= _FEW_TESTS else [],
        )
        self.check_imports()
        return set() if self.run.scope == "import" else {*first, *wanted} - self._done

    def _earlier(self, test_ids: list[str], wanted: set[str]) -> list[str]:
        if self.run.scope not in ("file", "suite"):
            return []
        last = max((place for place, test in enumerate(test_ids) if test in wanted), default=0)
        others = (test for test in test_ids[:last] if test not in wanted)
        files = {test.partition("::")[0] for test in wanted}
        return [t for t in others if self.run.scope == "suite" or t.partition("::")[0] in files]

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
        if self._spoilt and self.run.scope == "alone":
            self.check_imports()
            self.write("spoilt")
            os._exit(1)

    def check_imports(self) -> None:
        if foreign := foreign_module(self.root):
            self.write("foreign", file=foreign)

    def write(self, event: str, **facts: object) -> None:
        if os.getpid() == self._pid:  # a test's forked child must not speak for it
            entry = {"event": event, "at": time(), "pid": self._pid, **facts}
            os.write(self._file, json.dumps(entry).encode() + b"\n")

    def relative(self, path: str | Path) -> str:
        return os.path.relpath(path, self.root)
