"""The fixes that belong to a cause. Each edits a few characters, and leaves the rest as it is."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise

from bot.confirm.probe.model import Device
from bot.fix.candidate import Candidate, ChangeUnderTest
from bot.fix.mechanical.capability_guard import guard_with_capability
from bot.fix.mechanical.edits import Edit, FailureSite, Remedy, without_orphaned_imports
from bot.fix.mechanical.expected_failure import drop_expected_failure
from bot.fix.mechanical.float32_reference import compute_reference_in_float32
from bot.fix.mechanical.input_device import create_on_device
from bot.fix.mechanical.numpy_cast import cast_before_numpy
from bot.fix.reproduction import FailingTest
from bot.git.objects import with_contents
from bot.history.snapshot import Snapshot

# By cause. Each yields alternatives, the likeliest first.
_FIXES: dict[str | None, Callable[[FailureSite], Iterator[Remedy]]] = {
    "device-mismatch": create_on_device,
    "driver-or-runner": guard_with_capability,
    "missing-backend-op": guard_with_capability,
    "numeric-tolerance": compute_reference_in_float32,
    "unexpected-success": drop_expected_failure,
    "unsupported-dtype": cast_before_numpy,
    "unsupported-hardware": guard_with_capability,
    "wrong-result": compute_reference_in_float32,
}
_MOST_ALTERNATIVES = 4


def candidates(
    change: ChangeUnderTest,
    device: Device,
    failing: Iterable[FailingTest],
    on_top_of: Candidate | None = None,
) -> list[Candidate]:
    """Patches that each have a remedy for every one of the failures."""
    snapshot = Snapshot(change.repository, on_top_of.tree) if on_top_of else change.tested
    remedies = {}
    for failure in failing:
        fix, site = _FIXES.get(failure.cause), FailureSite(failure, snapshot, change.base, device)
        remedies[failure.test] = list(islice(fix(site), _MOST_ALTERNATIVES)) if fix else []
    if not all(remedies.values()):
        return []
    found: dict[str, Candidate] = {}
    for rank in range(max(map(len, remedies.values()))):
        chosen = {test: each[min(rank, len(each) - 1)] for test, each in remedies.items()}
        if tree := _edited(snapshot, [edit for each in chosen.values() for edit in each.edits]):
            found.setdefault(tree, _candidate(tree, chosen, on_top_of))
    return list(found.values())


def _candidate(tree: str, remedies: dict[str, Remedy], earlier: Candidate | None) -> Candidate:
    description, guarded = (earlier.description, earlier.guarded) if earlier else ("", ())
    said = dict.fromkeys(
        e.description for e in remedies.values() if e.description not in description
    )
    guarded += tuple(test for test, each in remedies.items() if each.skips)
    return Candidate(
        "skip" if guarded else "mechanical", " ".join([description, *said]).strip(), tree, guarded
    )


def _edited(snapshot: Snapshot, edits: Sequence[Edit]) -> str | None:
    """None if two of the edits overlap."""
    by_path = defaultdict(list)
    for edit in sorted(dict.fromkeys(edits), key=lambda each: (each.start, each.end)):
        by_path[edit.path].append(edit)
    contents = {}
    for path, own in by_path.items():
        if any(first.end > second.start for first, second in pairwise(own)):
            return None
        content = snapshot.file(path).content
        for edit in reversed(own):
            content = content[: edit.start] + edit.text.encode() + content[edit.end :]
        contents[path] = without_orphaned_imports(snapshot.file(path), content)
    return with_contents(snapshot.repository, snapshot.tree, contents)
