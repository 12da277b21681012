"""From two inventories to what the change between them did."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from bot.audit.findings import Count, Findings, UncheckedFiles
from bot.audit.losses import losses
from bot.audit.scope import Scope
from bot.confirm.probe.test_inventory.model import Inventory, running

_T = TypeVar("_T")
# What differs between two reports of one error: temporary folders, addresses and line numbers.
_INCIDENTAL = re.compile(r"(?<![\w.])/[^\s'\")]*|0x[0-9a-f]+|\bline \d+|\S+\.py\b(?::\d+)?")


@dataclass(frozen=True)
class AuditPlan:
    """What is to be audited."""

    base: str
    head: str
    scope: Scope
    devices: tuple[str, ...]  # to simulate, beside the CPU


def compare(plan: AuditPlan, before: Inventory, after: Inventory) -> Findings:
    old_errors = _old_errors(before, after)
    broken = {
        path: why
        for path, why in after.broken.items()
        if path not in old_errors and (path not in before.unread or _garbled(path, before, after))
    }
    explained = broken | old_errors
    unchecked = {path: why for path, why in after.unread.items() if path not in explained}
    ran = {family.path for family in before.families if running([family])}
    skipped_throughout = {
        path: f"It is skipped here: {why}" for path, why in after.skipped.items() if path not in ran
    }
    mended = {
        path: f"At the base: {why}"
        for path, why in before.unread.items()
        if path not in after.unread and (path in after.present or path not in before.parsed)
    }
    uncompared = skipped_throughout | mended | old_errors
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
    lost = losses(before, after, {shadow.id for shadow in shadowed}, {*broken, *unchecked})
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
        removed=lost.removed,
        newly_skipped=lost.skipped,
        newly_expected_to_fail=lost.expected_to_fail,
        unchecked=_gaps(unchecked),
        uncompared=_gaps(uncompared),
    )


def _old_errors(before: Inventory, after: Inventory) -> dict[str, str]:
    """The files that fail to import as they did, or, if they are new, as some file did."""
    had = {path: _INCIDENTAL.sub("", why) for path, why in before.broken.items()}
    for_new_files = {error for path, error in had.items() if path in before.parsed}
    return {
        path: f"As at the base: {why}"
        for path, why in after.broken.items()
        if _INCIDENTAL.sub("", why)
        in ({had.get(path)} if path in before.present else for_new_files)
    }


def _garbled(path: str, before: Inventory, after: Inventory) -> bool:
    """Whether the change gave it a syntax error, which no GPU or package would mend."""
    return path in before.parsed and path not in after.parsed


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
