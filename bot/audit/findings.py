"""What an audit found."""

from dataclasses import dataclass

from bot.confirm.probe.test_inventory.model import Collision, Shadow, Site
from bot.words import counted


@dataclass(frozen=True)
class Loss:
    """The cases of one test that no longer run, or no longer have to pass."""

    ids: tuple[str, ...]
    site: Site | None  # at head; None if the file is gone
    reason: str = ""  # of a skip or an expected failure
    hides: str | None = None  # the plain failure that the test ends in without its skip


@dataclass(frozen=True)
class UncheckedFiles:
    """Files whose tests could not be listed, for one reason."""

    files: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class Count:
    """A test that is not made for any device counts on the CPU."""

    device: str
    before: int
    after: int
    skipped_before: int
    skipped_after: int


@dataclass(frozen=True)
class Findings:
    base: str
    head: str
    files: tuple[str, ...] = ()
    left_out: int = 0
    simulated: tuple[str, ...] = ()  # none, unless the files use PyTorch's device tests
    counts: tuple[Count, ...] = ()
    # What the change brought about:
    collisions: tuple[Collision, ...] = ()
    broken: tuple[UncheckedFiles, ...] = ()
    shadowed: tuple[Shadow, ...] = ()
    removed: tuple[Loss, ...] = ()
    newly_skipped: tuple[Loss, ...] = ()
    newly_expected_to_fail: tuple[Loss, ...] = ()
    # What is unknown:
    unchecked: tuple[UncheckedFiles, ...] = ()  # at head, so anything may be wrong
    uncompared: tuple[UncheckedFiles, ...] = ()  # through no fault of the change

    @property
    def breaks_tests(self) -> bool:
        """Nobody does these on purpose."""
        return bool(self.collisions or self.broken or self.shadowed)

    @property
    def loses_tests(self) -> bool:
        return bool(self.removed or self.newly_skipped or self.newly_expected_to_fail)

    @property
    def has_problems(self) -> bool:
        return self.breaks_tests or self.loses_tests or bool(self.unchecked)

    @property
    def is_complete(self) -> bool:
        return not (self.unchecked or self.uncompared or self.left_out)

    @property
    def summary(self) -> str:
        """One line, which says that all is well only if all was seen."""
        unchecked, uncompared = _files(self.unchecked), _files(self.uncompared) + self.left_out
        tallies = (
            (len(self.collisions), "test-name collision", self._where_names_collide),
            (_files(self.broken), "file", " failing to import"),
            (len(self.shadowed), "hidden test", ""),
            (len(ids_of(self.removed)), "test", " gone"),
            (len(ids_of(self.newly_skipped)), "test", " newly skipped"),
            (len(ids_of(self.newly_expected_to_fail)), "test", " newly expected to fail"),
            (unchecked, "file", " not checked"),
            (uncompared, "file", " not compared"),
        )
        said = ", ".join(counted(n, noun) + rest for n, noun, rest in tallies if n)
        if self.has_problems:
            return said
        if not self.files:
            return "The change affects no Python test file"
        if not self.is_complete:
            return f"No problem found, but {said}"
        return f"No test is lost in {counted(len(self.files), 'affected file')}"

    @property
    def _where_names_collide(self) -> str:
        devices = dict.fromkeys(collision.device.upper() for collision in self.collisions)
        return f" on {' and '.join(devices)}"


def ids_of(losses: tuple[Loss, ...]) -> list[str]:
    return [test_id for loss in losses for test_id in loss.ids]


def _files(gaps: tuple[UncheckedFiles, ...]) -> int:
    return sum(len(gap.files) for gap in gaps)
