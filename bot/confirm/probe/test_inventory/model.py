"""What an inventory is asked, and what it answers. All of it is JSON."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

SIMULATED = ("cuda", "xpu", "mps")


@dataclass(frozen=True, order=True)
class Site:
    path: str  # relative to the commit's root
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Sketch:
    """What a test's code does, in any order. Its terms are short hashes, parted by spaces."""

    actions: str = ""  # the functions that it calls, and its operators
    values: str = ""  # its constants, and the names that are not its own
    checks: int = 0
    repeats: bool = False  # in a loop, or by parameters


@dataclass(frozen=True)
class Family:
    """One test as it was written, with the cases that parameters make of it on one device."""

    path: str
    owner: str  # its class, less the device that PyTorch adds; empty for a function
    name: str  # less parameters, device and dtype
    device: str | None  # None unless PyTorch made it for a device
    site: Site
    body: str  # a digest of its code; empty if that could not tell it from another test
    cases: dict[str, str | None]  # node ids less the path, each with why it is skipped
    expected_failures: dict[str, str] = field(default_factory=dict)  # by case, with the reason
    sketch: Sketch = Sketch()
    collected: bool = True  # or else it was read from the source, and has one case
    disabled: bool = False  # if collected: whether the source skips it on every machine

    def id_of(self, case: str) -> str:
        return f"{self.path}::{case}"


@dataclass(frozen=True)
class Collision:
    """A name that `instantiate_device_type_tests` generates, and that its class already has."""

    path: str
    owner: str
    name: str
    device: str
    sites: tuple[Site, Site]  # the test that generates the name, and the one that has it
    generator: str = ""  # the function that makes the first of them, if it is no plain method


@dataclass(frozen=True)
class Shadow:
    """A test that never runs, since a later `def` or `class` takes its name."""

    id: str
    hidden: Site
    by: Site


@dataclass(frozen=True)
class Inventory:
    families: tuple[Family, ...] = ()
    collisions: tuple[Collision, ...] = ()
    shadows: tuple[Shadow, ...] = ()
    present: tuple[str, ...] = ()  # those of the files asked for that the commit has
    # By file, each with the reason:
    broken: dict[str, str] = field(default_factory=dict)  # it does not import
    unchecked: dict[str, str] = field(default_factory=dict)  # the fault may well be ours
    skipped: dict[str, str] = field(default_factory=dict)  # it skips itself while it is imported
    simulated: bool = False  # whether PyTorch's device tests were used, and simulated
    failures: dict[str, str] = field(default_factory=dict)  # by test: what a new skip hides
    uncollected: tuple[Family, ...] = ()  # the tests that only the source shows
    parsed: tuple[str, ...] = ()  # the files whose source was read for those

    @property
    def tests(self) -> tuple[Family, ...]:
        return (*self.families, *self.uncollected)

    @property
    def unread(self) -> dict[str, str]:
        """The files whose tests could not be collected, each with the reason."""
        return self.broken | self.unchecked

    @classmethod
    def failed(cls, files: Sequence[str], why: str) -> Inventory:
        return cls(present=tuple(files), unchecked=dict.fromkeys(files, why))


def running(families: Iterable[Family]) -> list[str]:
    """The ids of the cases that are not skipped."""
    return [f.id_of(case) for f in families for case, skip in f.cases.items() if skip is None]
