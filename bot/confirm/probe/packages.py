"""Comparing what two environments have installed."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from .model import Package

_LIKELY_CAUSES = ("torch", "triton", "pytorch-triton", "numpy")
_NAMED = 5


def package_name(name: str) -> str:
    """As PEP 503 normalises it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def differing(base: Mapping[str, str], head: Mapping[str, str]) -> tuple[Package, ...]:
    """All that one lacks or has in another version, the usual suspects first."""
    names = sorted({*base, *head}, key=lambda name: (name not in _LIKELY_CAUSES, name))
    return tuple(Package(n, base.get(n), head.get(n)) for n in names if base.get(n) != head.get(n))


def moved(base: Mapping[str, str], head: Mapping[str, str]) -> tuple[Package, ...]:
    """Those that both list. A log need not mention what was installed already."""
    return tuple(each for each in differing(base, head) if each.base and each.head)


def listed(packages: Sequence[Package]) -> str:
    more = f", and {len(packages) - _NAMED} more" if len(packages) > _NAMED else ""
    return ", ".join(map(str, packages[:_NAMED])) + more
