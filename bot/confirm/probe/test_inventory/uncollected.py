"""The tests that only a file's source shows, since it needs a GPU or a package that isn't here."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .marks import assigned, expects_failure, marks_of, plain_skip, reason_of
from .model import Family, Site
from .sketches import Function, called, summarise
from .source import FUNCTIONS, ParsedModule, own_statements

_TEST_FILE = re.compile(r"(?:^|/)test_[^/]*$|_test\.py$")
_TEST_BASE = re.compile(r"Test|Case$")


def read_uncollected(root: Path, inventory: dict[str, Any]) -> tuple[list[Family], list[str]]:
    """The tests that `inventory` lacks, and the files whose source could be read."""
    families = inventory["families"]
    keys = {(each["path"], each["owner"], each["name"]) for each in families}
    sites = {Site(**each["site"]) for each in families}
    collected = {each["path"] for each in families}
    unlisted = {*inventory["broken"], *inventory["unchecked"], *inventory["skipped"]}
    found, parsed = {}, []
    for path in inventory["present"]:
        module = ParsedModule(root, path)
        if not module.is_sound:
            continue
        parsed.append(path)
        # A conftest.py may have pytest pass over a file where there is no GPU.
        whole = path in unlisted or (path not in collected and _TEST_FILE.search(path))
        for owners, function, conditional in _tests(module, module.body, (), False):
            key = path, "::".join(owner.name for owner in owners), function.name
            was_collected = key in keys or (Site(path, function.lineno) in sites and not whole)
            if (whole or conditional) and not was_collected:
                found[key] = _family(module, key, owners, function)
    return list(found.values()), parsed


def _tests(
    module: ParsedModule, block: Sequence[ast.AST], owners: tuple[ast.ClassDef, ...], within: bool
) -> Iterator[tuple[tuple[ast.ClassDef, ...], Function, bool]]:
    """By the frameworks' default names, each with whether it is defined under a condition."""
    plain = set(block)
    for node in own_statements(block):
        conditional = within or node not in plain
        if isinstance(node, FUNCTIONS):
            if node.name.startswith("test") and "fixture" not in map(called, node.decorator_list):
                yield owners, node, conditional
        elif isinstance(node, ast.ClassDef) and node not in owners:
            lineage = _lineage(module, node)
            if _holds_tests(module, lineage):
                for each in reversed(lineage):
                    yield from _tests(module, each.body, (*owners, node), conditional)


def _lineage(module: ParsedModule, cls: ast.ClassDef) -> list[ast.ClassDef]:
    """The class, and then those of this file that it inherits from."""
    lineage = [cls]
    for each in lineage:
        bases = (module.classes.get(getattr(base, "id", "")) for base in each.bases)
        lineage += [base for base in bases if base and base not in lineage]
    return lineage


def _holds_tests(module: ParsedModule, lineage: list[ast.ClassDef]) -> bool:
    for each in lineage:
        if switch := assigned(each.body, "__test__"):
            return bool(getattr(switch[-1], "value", True))
    bases = {called(base) for each in lineage for base in each.bases} - module.classes.keys()
    return lineage[0].name.startswith("Test") or any(map(_TEST_BASE.search, bases))


def _family(
    module: ParsedModule,
    key: tuple[str, str, str],
    owners: tuple[ast.ClassDef, ...],
    function: Function,
) -> Family:
    marks = marks_of(module, owners, function)
    skip = plain_skip(module, marks, function)
    case = "::".join(filter(None, key[1:]))
    xfails = [reason_of(mark) for mark in marks if expects_failure(mark)]
    expected = {case: xfails[0]} if xfails else {}
    body, sketch = summarise(function)
    site = Site(key[0], function.lineno)
    return Family(*key, None, site, body, {case: skip and skip[:200]}, expected, sketch, False)
