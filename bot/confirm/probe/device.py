"""Which device is really here, and does it compute? Runs as a script in the project's Python."""

from __future__ import annotations

import gc
import json
import os
import platform
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .model import MAX_PACKAGES, Device
from .packages import package_name

_CPU = Device("cpu", platform.machine())


def _describe(torch: Any) -> Device:
    versions = {"torch": str(torch.__version__)}
    if torch.cuda.is_available():
        card, count = torch.cuda.get_device_properties(0), torch.cuda.device_count()
        if torch.version.hip:
            architecture = card.gcnArchName.partition(":")[0]
            return Device(
                "rocm", card.name, architecture, count, versions | {"hip": torch.version.hip}
            )
        versions["cuda"] = str(torch.version.cuda)
        return Device("cuda", card.name, f"sm_{card.major}{card.minor}", count, versions)
    if hasattr(torch, "xpu") and torch.xpu.is_available():
        versions["xpu"] = str(getattr(torch.version, "xpu", ""))
        return Device("xpu", torch.xpu.get_device_name(0), None, torch.xpu.device_count(), versions)
    if torch.backends.mps.is_available():
        name = getattr(torch.backends.mps, "get_name", lambda: "Apple GPU")()
        return Device("mps", name, None, 1, versions)
    return replace(_CPU, versions=versions)


def _check_health(torch: Any, device: Device) -> None:
    """Multiply small whole numbers, which every precision holds exactly, on each card."""
    kind = "cuda" if device.kind == "rocm" else device.kind
    for where in [f"{kind}:{index}" for index in range(device.count)] or ["cpu"]:
        ones = torch.ones(64, 64, device=where)
        if (total := (ones @ ones).sum().item()) != 64**3:
            raise ArithmeticError(f"{where} computed {total} instead of {64**3}")


def _ask_the_driver() -> Device:
    """For a project that doesn't use torch. Only NVIDIA's cards are found this way."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1") or not shutil.which("nvidia-smi"):
        return _CPU
    query = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    if visible:
        query.append(f"--id={visible}")
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    if answer.returncode or not (cards := answer.stdout.splitlines()):
        return _CPU
    name, capability, driver = cards[0].rsplit(", ", 2)
    return Device("cuda", name, f"sm_{capability.replace('.', '')}", len(cards), {"driver": driver})


def _packages() -> dict[str, str]:
    """By the names of their folders, as to read each one's metadata takes seconds."""
    found = {"python": platform.python_version()}
    for folder in filter(os.path.isdir, sys.path):
        for info in sorted(Path(folder).glob("*-*.*-info")):
            name, version, *_ = info.stem.split("-")
            found.setdefault(package_name(name), version)
    return dict(list(found.items())[:MAX_PACKAGES])


def _report(path: Path, ask: str) -> None:
    """`ask` is "torch", "driver", or "nobody" for a run that is held to the CPU."""
    torch = import_module("torch") if ask == "torch" and find_spec("torch") else None
    device = _describe(torch) if torch else _CPU if ask == "nobody" else _ask_the_driver()
    versions = {"python": platform.python_version(), **device.versions}
    found = asdict(replace(device, versions=versions))
    path.write_text(json.dumps({**found, "packages": _packages()}))
    if torch:
        _check_health(torch, device)


if __name__ == "__main__":
    gc.disable()  # it would walk torch's objects again and again as they are made,
    _report(Path(sys.argv[1]), sys.argv[2])
    gc.freeze()  # and at exit
