"""What a run may use. It is measured, since CUDA reserves more address space than any limit."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .model import Recipe, Unusable

_GB = 2**30
_MOST_OUTPUT = _GB
_DISK_RESERVE = _GB


def _free_disk() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free


@dataclass(frozen=True)
class Limits:
    recipe: Recipe
    disk_reserve: int = field(default_factory=lambda: min(_DISK_RESERVE, _free_disk() // 2))

    def enforce(self, printed: int) -> None:
        """Raises Unusable if this process's descendants use too much. CI may have had more room."""
        if excess := self._excess(printed):
            raise Unusable(f"The run was stopped, as it {excess}.")

    def _excess(self, printed: int) -> str | None:
        memory, most, sizes = self.recipe.memory_gb, self.recipe.max_processes, descendants()
        if printed > _MOST_OUTPUT:
            return f"printed more than {_MOST_OUTPUT // _GB} GB"
        if most and sum(map(bool, sizes.values())) > most:  # one that has ended has no size
            return f"had more than {most} processes (the runner's `max_processes`)"
        # Forked workers share pages, which only the slower measure counts once.
        if memory and sum(sizes.values()) > memory * _GB < sum(map(_share, sizes)):
            return f"used more than {memory:.3g} GB of memory (the runner's `memory_gb`)"
        return "was filling the disk" if _free_disk() < self.disk_reserve else None


def descendants() -> dict[int, int]:
    """This process's, each with its resident bytes. Only Linux tells."""
    children = defaultdict(list)
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # it may have ended since the listing
            facts = (process / "stat").read_bytes().rpartition(b")")[2].split()
            children[int(facts[1])].append((int(process.name), int(facts[21])))
    found = children.pop(os.getpid(), [])
    for pid, _ in found:  # which grows by a generation as it is read
        found += children.pop(pid, [])
    return {pid: pages * os.sysconf("SC_PAGE_SIZE") for pid, pages in found}


def _share(pid: int) -> int:
    """The process's part of the memory that the kernel can't simply drop, as it can a library's."""
    with suppress(OSError):
        sizes = Path(f"/proc/{pid}/smaps_rollup").read_text()
        return 1024 * sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", sizes)))
    return 0
