"""From two inventories to what the change between them did."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from bot.audit.findings import Count, Findings, Loss, UncheckedFiles
from bot.audit.renames import WrittenTest, trace
from bot.audit.scope import Scope
from bot.confirm.probe.test_inventory.model import Family, Inventory, Site, running

_T = TypeVar("_T")
# A test that lacks hardware, a package or a service here is rightly skipped.
_LACKS_SOMETHING = re.compile(
    r"^(Import|ModuleNotFound|Connection\w*|URL|Timeout|Memory|Permission|OS)Error|^gaierror"
    r"|(?i:\b(cuda|cudnn|nccl|xpu|mps|gpus?|rocm|hip|nvidia|accelerator)\b)"
)


@dataclass(frozen=True)
class AuditPlan:
    """What is to be audited."""

    base: str
    head: str
    scope: Scope
    devices: tuple[str, ...]  # to simulate, beside the CPU


def compare(plan: AuditPlan, before: Inventory, after: Inventory) -> Findings:
    broken = {path: why for path, why in after.broken.items() if path not in _unread(before)}
    unchecked = {path: why for path, why in _unread(after).items() if path not in broken}
    ran = {family.path for family in before.families if running([family])}
    skipped_throughout = {
        path: f"It is skipped here: {why}" for path, why in after.skipped.items() if path not in ran
    }
    uncompared = skipped_throughout | {
        path: f"At the base: {why}"
        for path, why in _unread(before).items()
        if path not in _unread(after)
    }
    simulated = plan.devices if before.simulated or after.simulated else ()
    collisions = _introduced(
        before.collisions,
        sorted(after.collisions, key=lambda each: (each.path, each.device, each.name)),
        lambda each: (each.path, each.owner, each.name, each.device),
        lambda each: (each.name, each.device),
    )
    shadowed = _introduced(
        before.shadows, after.shadows, lambda each: each.id, lambda each: each.id.split("::")[-1]
    )
    removed, newly_skipped = _losses(before, after, {shadow.id for shadow in shadowed})
    return Findings(
        base=plan.base,
        head=plan.head,
        files=plan.scope.files,
        left_out=plan.scope.left_out,
        simulated=simulated,
        counts=tuple(_count(device, before, after) for device in ("cpu", *simulated)),
        collisions=collisions,
        broken=_gaps(broken),
        shadowed=shadowed,
        removed=removed,
        newly_skipped=newly_skipped,
        unchecked=_gaps(unchecked),
        uncompared=_gaps(uncompared),
    )


def _unread(inventory: Inventory) -> dict[str, str]:
    return inventory.broken | inventory.unchecked


def _introduced(
    before: Sequence[_T], after: Sequence[_T], *keys: Callable[[_T], Hashable]
) -> tuple[_T, ...]:
    """What only head has. Each of the base's accounts for one, by the first key that fits."""
    for key in keys:
        before, after = _surplus(before, after, key), _surplus(after, before, key)
    return tuple(after)


def _surplus(ours: Sequence[_T], theirs: Sequence[_T], key: Callable[[_T], Hashable]) -> list[_T]:
    stock, surplus = Counter(map(key, theirs)), []
    for each in ours:
        stock[key(each)] -= 1
        if stock[key(each)] < 0:
            surplus.append(each)
    return surplus


def _losses(
    before: Inventory, after: Inventory, hidden: set[str]
) -> tuple[tuple[Loss, ...], tuple[Loss, ...]]:
    """The tests that are gone, and those that are newly skipped."""
    unread, removed, skipped = _unread(after), [], []
    # A test whose file is gone may have moved to a new file that can't be read.
    may_have_moved = not unread.keys() <= set(before.present)
    for test, successors in trace(before.families, after.families):
        exists = test.path in after.present
        site = successors[0].site if successors else Site(test.path, 1) if exists else None
        if test.path in unread or "::".join(filter(None, test.key)) in hidden:
            continue
        if not successors and test.path in after.skipped:
            skipped.append(Loss(tuple(running(test.families)), site, after.skipped[test.path]))
        elif successors or exists or not may_have_moved:
            gone = [family for family in test.families if not _on_its_device(family, successors)]
            removed.append(Loss(tuple(f.id_of(case) for f in gone for case in f.cases), site))
            skipped += _new_skips(test, successors, after.failures)
    return _in_order(removed), _in_order(skipped)


def _on_its_device(family: Family, successors: Sequence[Family]) -> list[Family]:
    return [h for h in successors if None in (family.device, h.device) or h.device == family.device]


def _new_skips(
    test: WrittenTest, successors: list[Family], failures: Mapping[str, str]
) -> Iterator[Loss]:
    """A case that ran and is skipped, or every case where none is left to run."""
    lost: dict[str, tuple[Site, str]] = {}
    for family in test.families:
        ran = {_last(case) for case, skip in family.cases.items() if skip is None}
        on_device = _on_its_device(family, successors)
        none_runs = bool(ran) and not running(on_device)
        for successor in on_device:
            for case, skip in successor.cases.items():
                if skip is not None and (none_runs or _last(case) in ran):
                    lost[successor.id_of(case)] = successor.site, skip
    if lost:
        errors = (failures[test_id] for test_id in lost if test_id in failures)
        plain = next((error for error in errors if not _LACKS_SOMETHING.search(error)), None)
        yield Loss(tuple(lost), *next(iter(lost.values())), plain)


def _last(case: str) -> str:
    """A case less its class, which may have been renamed."""
    name, bracket, parameters = case.partition("[")
    return name.rpartition("::")[2] + bracket + parameters


def _in_order(losses: Iterable[Loss]) -> tuple[Loss, ...]:
    tidy = (replace(loss, ids=tuple(sorted(loss.ids))) for loss in losses if loss.ids)
    return tuple(sorted({loss.ids: loss for loss in tidy}.values(), key=lambda loss: loss.ids))


def _count(device: str, before: Inventory, after: Inventory) -> Count:
    old, new = (
        [
            skip is not None
            for family in inventory.families
            if (family.device or "cpu") == device
            for skip in family.cases.values()
        ]
        for inventory in (before, after)
    )
    return Count(device, len(old), len(new), sum(old), sum(new))


def _gaps(reasons: Mapping[str, str]) -> tuple[UncheckedFiles, ...]:
    files = defaultdict(list)
    for path, reason in sorted(reasons.items()):
        files[reason].append(path)
    return tuple(UncheckedFiles(tuple(paths), reason) for reason, paths in files.items())
