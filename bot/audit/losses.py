"""Which of the base's tests are gone, newly skipped, or newly expected to fail."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bot.audit.findings import Loss
from bot.audit.renames import WrittenTest, trace
from bot.confirm.probe.test_inventory.model import Family, Inventory, Site, running

# A test that lacks hardware, a package or a service here is rightly skipped.
_LACKS_SOMETHING = re.compile(
    r"^(Import|ModuleNotFound|Connection\w*|URL|Timeout|Memory|Permission|OS)Error|^gaierror"
    r"|(?i:\b(cuda|cudnn|nccl|xpu|mps|gpus?|rocm|hip|nvidia|accelerator)\b)"
)


class Losses(NamedTuple):
    removed: tuple[Loss, ...]
    skipped: tuple[Loss, ...]
    expected_to_fail: tuple[Loss, ...]


def losses(before: Inventory, after: Inventory, hidden: set[str], unread: set[str]) -> Losses:
    """The `hidden` tests and the `unread` files are reported as that, and not here."""
    removed: list[Loss] = []
    skipped: list[Loss] = []
    expected: list[Loss] = []
    unparsed = set(after.present) - set(after.parsed)
    for test, successors in trace(before.tests, after.tests):
        # The source does not show generated tests, so it clears only those that came from it.
        unseen = unread if test.collected else unparsed
        if test.path in unseen or "::".join(filter(None, test.key)) in hidden:
            continue
        exists = test.path in after.present
        site = successors[0].site if successors else Site(test.path, 1) if exists else None
        if test.collected and not any(each.collected for each in successors):
            home = successors[0].path if successors else test.path
            if home in after.skipped:
                skipped.append(Loss(tuple(running(test.families)), site, after.skipped[home]))
            if home in after.skipped or home in unread:
                continue
            successors = []  # it is still written down, but no longer collected
        # A test whose file is gone may have moved to a new file that can't be read.
        if successors or exists or unseen <= set(before.present):
            gone = [family for family in test.families if not _on_its_device(family, successors)]
            removed.append(Loss(tuple(f.id_of(case) for f in gone for case in f.cases), site))
            # Marks that were read can't be compared with marks that were judged.
            alike = [each for each in successors if each.collected == test.collected]
            skipped += _new_skips(test, alike, after.failures)
            expected += _new_expected_failures(test, alike)
    return Losses(_in_order(removed), _in_order(skipped), _in_order(expected))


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
            is_disabled = successor.disabled and not family.disabled  # it may have run on a GPU
            for case, skip in successor.cases.items():
                if skip is not None and (none_runs or is_disabled or _last(case) in ran):
                    lost[successor.id_of(case)] = successor.site, skip
    if lost:
        errors = (failures[test_id] for test_id in lost if test_id in failures)
        plain = next((error for error in errors if not _LACKS_SOMETHING.search(error)), None)
        yield Loss(tuple(lost), *next(iter(lost.values())), plain)


def _new_expected_failures(test: WrittenTest, successors: list[Family]) -> Iterator[Loss]:
    """A case that had to pass and need not, or every case where none is left that has to.

    A skip that became an expected failure is a gain. One that is skipped here at both commits
    may well run on a GPU.
    """
    lost: dict[str, tuple[Site, str]] = {}
    for family in test.families:
        had_to_pass = {
            (_last(case), skip is None)
            for case, skip in family.cases.items()
            if case not in family.expected_failures
        }
        states = {runs for _, runs in had_to_pass}
        on_device = _on_its_device(family, successors)
        none_left = all(each.cases.keys() <= each.expected_failures.keys() for each in on_device)
        old_ones = set(map(_last, family.expected_failures))
        for successor in on_device:
            for case, reason in successor.expected_failures.items():
                runs = successor.cases.get(case) is None
                is_heir = none_left and runs in states and _last(case) not in old_ones
                if is_heir or (_last(case), runs) in had_to_pass:
                    lost[successor.id_of(case)] = successor.site, reason
    if lost:
        yield Loss(tuple(lost), *next(iter(lost.values())))


def _last(case: str) -> str:
    """A case less its class, which may have been renamed."""
    name, bracket, parameters = case.partition("[")
    return name.rpartition("::")[2] + bracket + parameters


def _in_order(losses: Iterable[Loss]) -> tuple[Loss, ...]:
    tidy = (replace(loss, ids=tuple(sorted(loss.ids))) for loss in losses if loss.ids)
    return tuple(sorted({loss.ids: loss for loss in tidy}.values(), key=lambda loss: loss.ids))
