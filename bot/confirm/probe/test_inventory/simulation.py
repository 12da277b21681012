"""Have PyTorch generate its tests for devices that are not here. Only their names are real."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from typing import Any

_MODULE = "torch.testing._internal.common_device_type"


@dataclass(frozen=True)
class Clash:
    file: str
    owner: str
    device: str
    name: str
    template_name: str
    template: Any  # the test that generates the name
    holder: Any  # the one that already has it


class Simulation:
    def __init__(self, devices: Sequence[str]) -> None:
        self.clashes: list[Clash] = []
        self.active = False
        self.fault: str | None = None  # why no device could be simulated
        self._devices = devices
        self._trouble: str | None = None
        self._templates: dict[tuple[type, str], str] = {}
        self._device_classes: tuple[type, ...] = ()

    def await_torch(self) -> None:
        """The module takes seconds to import, so leave that to the projects which use it."""
        if _MODULE in sys.modules:
            self._install(sys.modules[_MODULE])
        else:
            sys.meta_path.insert(0, _AfterImport(self._install))

    def device_of(self, cls: Any) -> str | None:
        return cls.device_type if cls and issubclass(cls, self._device_classes) else None

    def template_of(self, cls: Any, name: str) -> str:
        return self._templates.get((cls, name), name)

    def take_trouble(self) -> str | None:
        """What could not be simulated since the last call."""
        trouble, self._trouble = self._trouble, None
        return trouble

    def _install(self, module: Any) -> None:
        try:
            self._add_devices(module)
            self._intercept(module.DeviceTypeTestBase)
            self._prove(module)
        except Exception as error:
            self.fault = (
                f"Devices can't be simulated, as {_MODULE} has changed shape "
                f"({type(error).__name__}: {error}). Look for a newer Sheriff."
            )[:500]
        else:
            self.active = True

    def _add_devices(self, module: Any) -> None:
        for device in self._devices:
            base = getattr(module, f"{device.upper()}TestBase")
            base.primary_device = f"{device}:0"
            base.setUpClass = classmethod(lambda cls: None)  # the real one needs the hardware
            if device != "cuda":  # these stay a class's own choice, through allow_xpu or allow_mps
                setattr(module, f"TEST_{device.upper()}", True)
            elif base not in module.device_type_test_bases:
                module.device_type_test_bases.append(base)

    def _intercept(self, root: Any) -> None:
        """PyTorch stops at the first collision. Expand each test aside, and so find them all."""
        original = root.instantiate_test.__func__

        def instantiate_test(cls: Any, /, name: str, test: Any, **options: Any) -> None:
            aside = _Aside(cls.__name__, cls.__bases__[:1], {"generated": []})
            try:
                original(aside, name, test, **options)
            except Exception as error:
                if cls.device_type not in self._devices:
                    raise
                self._trouble = f"{name} can't be simulated on {cls.device_type}: {error}"[:500]
            for new, function in aside.generated:
                if hasattr(cls, new):
                    self.clashes.append(_clash(cls, new, name, test))
                setattr(cls, new, function)
                self._templates[cls, new] = name

        functools.update_wrapper(instantiate_test, original)  # PyTorch looks at the signature
        root.instantiate_test = classmethod(instantiate_test)
        self._device_classes = (root,)

    def _prove(self, module: Any) -> None:
        """A patch that no longer takes effect would find nothing, and look like good news."""
        canary = type("Canary", (module.TestCase,), {"test_it": lambda self, device: None})
        scope = {"Canary": canary}
        opt_in = {f"allow_{device}": True for device in self._devices if device != "cuda"}
        module.instantiate_device_type_tests(canary, scope, **opt_in)
        for device in ("cpu", *self._devices):
            if (scope.get(f"Canary{device.upper()}"), f"test_it_{device}") not in self._templates:
                raise LookupError(f"it generated no test for {device}")


def _clash(cls: Any, name: str, template_name: str, template: Any) -> Clash:
    generic = cls.__bases__[-1]
    file, holder = inspect.getfile(generic), getattr(cls, name)
    return Clash(file, generic.__name__, cls.device_type, name, template_name, template, holder)


class _Aside(type):
    """A class that lists the tests which it is given, and so never has one to collide with."""

    generated: list[tuple[str, Any]]

    def __setattr__(cls, name: str, value: Any) -> None:
        if name.startswith("test"):
            cls.generated.append((name, value))
        else:
            super().__setattr__(name, value)


class _AfterImport:
    """A finder that lets the module load as usual, and hands it over before anyone else has it."""

    def __init__(self, then: Callable[[Any], None]) -> None:
        self._then = then
        self._searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != _MODULE or self._searching:
            return None
        self._searching = True
        spec: Any = find_spec(name)
        self._searching = False
        if spec:
            spec.loader.exec_module = functools.partial(self._load, spec.loader.exec_module)
        return spec  # type: ignore[no-any-return]

    def _load(self, execute: Callable[[Any], None], module: Any) -> None:
        execute(module)
        if module.__name__ == _MODULE:  # a loader may serve other modules too
            self._then(module)
