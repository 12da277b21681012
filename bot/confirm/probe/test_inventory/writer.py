"""Where either framework enters what it finds, and which writes the inventory."""

from __future__ import annotations

import inspect
import json
import os
import threading
import unittest
from dataclasses import asdict
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from ..imports import foreign_module
from .marks import device_skip, lacks_its_device, marks_of, plain_skip
from .model import Collision, Family, Inventory, Shadow, Site, Sketch
from .simulation import Clash, Simulation
from .sketches import called, summarise
from .source import ParsedModule

_SET_UPS = ("setUpClass", "setUp", "setup_class", "setup_method")
_MOST_TRIALS = 20
_SECONDS_FOR_TRIALS = 30


class InventoryWriter:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.root = Path(orders["root"])
        self.files: list[str] = orders["files"]
        self.broken: dict[str, str] = {}
        self.skipped: dict[str, str] = {}
        self.closed = False
        self._journal, self._ran = Path(orders["journal"]), set(orders["ran"])
        self._simulation = Simulation(orders["devices"])
        self._simulation.await_torch()
        self._unchecked: dict[str, str] = {}
        self._families: dict[tuple[str, str, str, str | None], Family] = {}
        self._sources: dict[str, ParsedModule] = {}
        self._set_up_skip = cache(self._find_set_up_skip)
        self._summarised: set[tuple[str, str, str]] = set()
        self._trials = 0
        self._failures: dict[str, str] = {}

    def relative(self, path: str | Path) -> str:
        return os.path.relpath(path, self.root)

    def importing(self, path: str | None) -> None:
        """Name the file that is to blame if this process dies now."""
        self._write(importing=path)

    def imported(self, path: str) -> None:
        if trouble := self._simulation.take_trouble():
            self._unchecked[path] = trouble
        self.importing(None)

    def add(
        self,
        path: str,
        case: str,
        cls: Any,
        function: Any,
        skip: str | None,
        xfail: str | None = None,
    ) -> bool:
        """Enter one test. True if its skip is new, and it should be tried without."""
        owner, _, name = case.partition("[")[0].rpartition("::")
        device = self._simulation.device_of(cls)
        owner = owner.removesuffix((device or "").upper())
        name = _as_written(self._simulation.template_of(cls, name), function)
        key = (path, owner, name, device)
        if key not in self._families:
            site = self._site(function, path, name)
            body, sketch = self._summarise(site, key[:3])
            disabled = self._is_disabled(site, owner)
            self._families[key] = Family(*key, site, body, {}, {}, sketch, disabled=disabled)
        family = self._families[key]
        reason = self._skip_as_it_runs(family, cls) if skip is None else skip
        family.cases[case] = reason and reason[:200]
        if xfail is not None or self._is_expected_to_fail(family, cls, function):
            family.expected_failures[case] = (xfail or "")[:200]
        worth_trying = (
            skip is not None and device in (None, "cpu") and family.id_of(case) in self._ran
        )
        self._trials += worth_trying
        return worth_trying and self._trials <= _MOST_TRIALS

    def close(self) -> None:
        """Write the inventory. What follows is trials, which may hang or crash at no loss."""
        everywhere = self._simulation.fault
        if foreign := foreign_module(self.root):
            everywhere = f"The tests imported {foreign} instead of the commit's own copy."
        broken = {path: why.replace(f"{self.root}/", "") for path, why in self.broken.items()}
        inventory = Inventory(
            families=tuple(self._families.values()),
            collisions=tuple(map(self._collision, self._simulation.clashes)),
            shadows=self._shadows(),
            broken={} if everywhere else broken,
            unchecked=dict.fromkeys(self.files, everywhere) if everywhere else self._unchecked,
            skipped=self.skipped,
            simulated=self._simulation.active,
        )
        self._write(inventory=asdict(inventory))
        self.closed = True
        threading.Timer(_SECONDS_FOR_TRIALS, os._exit, [0]).start()

    def fails(self, test_id: str, error: BaseException) -> None:
        self._failures[test_id] = headline(error)
        self._write(failures=self._failures)

    def _summarise(self, site: Site, test: tuple[str, str, str]) -> tuple[str, Sketch]:
        """Only for a test's first device. Generated tests share their code, and so get none."""
        written = self._source(site.path).functions.get(site.line)
        if test in self._summarised or not written or written.name != test[2]:
            return "", Sketch()
        self._summarised.add(test)
        return summarise(written)

    def _is_expected_to_fail(self, family: Family, cls: Any, function: Any) -> bool:
        if any(getattr(each, "__unittest_expecting_failure__", False) for each in (cls, function)):
            return True
        # PyTorch's decorators for one device act only as the test runs.
        written = self._source(family.site.path).functions.get(family.site.line)
        marks = map(called, written.decorator_list if written and family.device else ())
        return f"expectedFailure{family.device}".lower() in map(str.lower, marks)

    def _is_disabled(self, site: Site, owner: str) -> bool:
        module = self._source(site.path)
        if not (written := module.functions.get(site.line)):
            return False
        owners = [module.classes[name] for name in owner.split("::") if name in module.classes]
        return plain_skip(module, marks_of(module, owners, written), written) is not None

    def _skip_as_it_runs(self, family: Family, cls: Any) -> str | None:
        """What keeps a test from running, though collection does not show it."""
        written = self._source(family.site.path).functions.get(family.site.line)
        if written and family.device and (reason := device_skip(written, family.device)):
            return reason
        is_plain = not family.device and inspect.isclass(cls) and issubclass(cls, unittest.TestCase)
        if written and written.name == family.name and is_plain and lacks_its_device(written):
            return "it takes `device`, but its class is instantiated for none"
        return self._skip_at(family.site) or self._set_up_skip(cls)

    def _skip_at(self, site: Site) -> str | None:
        return self._source(site.path).skips.get(site.line)

    def _find_set_up_skip(self, cls: Any) -> str | None:
        sites = (self._own_site(getattr(cls, name, None)) for name in _SET_UPS)
        return next(filter(None, (self._skip_at(site) for site in sites if site)), None)

    def _shadows(self) -> tuple[Shadow, ...]:
        """In the test files, and in the modules from which they inherit tests."""
        families = self._families.values()
        paths = sorted({*self.files, *(family.site.path for family in families)})
        names = {family.name for family in families}
        return tuple(shadow for path in paths for shadow in self._source(path).shadows(names))

    def _collision(self, clash: Clash) -> Collision:
        path = self.relative(clash.file)
        generating = self._site(clash.template, path, clash.template_name)
        sites = generating, self._site(clash.holder, path, clash.name)
        if sites[0] == sites[1]:
            sites = self._where_named(clash, generating)
        generator = self._source(sites[0].path).function_around(sites[0].line)
        return Collision(path, clash.owner, clash.name, clash.device, sites, generator)

    def _where_named(self, clash: Clash, shared: Site) -> tuple[Site, Site]:
        """Two tests from one factory share a `def`, so the lines that name them tell them apart."""
        source = self._source(shared.path)

        def nearest(lines: set[int]) -> Site:
            line = min(sorted(lines), key=lambda e: abs(e - shared.line), default=shared.line)
            return Site(shared.path, line)

        holder = nearest(source.lines_spelling(clash.name, clash.device))
        return nearest(source.lines_spelling(clash.template_name, "test") - {holder.line}), holder

    def _site(self, function: Any, path: str, name: str) -> Site:
        """Its `def`. A decorator from outside the project may hide that, and leave only a name."""
        return self._own_site(function) or Site(path, self._source(path).line_of(name))

    def _own_site(self, function: Any) -> Site | None:
        code = _code(function)
        file = self.relative(code.co_filename) if code else ".."
        if code and not file.startswith(("..", "<")) and "site-packages" not in file:
            return Site(file, self._source(file).def_line(code.co_firstlineno))
        return None

    def _source(self, path: str) -> ParsedModule:
        if path not in self._sources:
            self._sources[path] = ParsedModule(self.root, path)
        return self._sources[path]

    def _write(self, **notes: object) -> None:
        with self._journal.open("a") as journal:
            journal.write(json.dumps(notes) + "\n")


def headline(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}".removesuffix(": ")[:500]


def _code(function: Any) -> CodeType | None:
    return getattr(inspect.unwrap(function), "__code__", None)


def _as_written(name: str, function: Any) -> str:
    """Libraries that parametrise unittest's methods wrap the `def`, and add to its name."""
    written = inspect.unwrap(function)
    if not inspect.isfunction(written) or not hasattr(function, "__wrapped__"):
        return name
    in_a_factory = "<locals>" in written.__qualname__
    stem = written.__code__.co_name
    return stem if name.startswith(stem) and not in_a_factory else name
