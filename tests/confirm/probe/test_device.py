"""The GPUs here are stand-ins for torch's answers. `test_gpu.py` uses real ones."""

import pytest

from bot.confirm.probe.model import Device

TORCH = """
    from types import SimpleNamespace as Space
    __version__ = "2.13"
    KIND, TOTAL = {kind!r}, {total}
    card = Space(name="Card", major=9, minor=0, gcnArchName="gfx942:sramecc+")
    version = Space(hip="7.0" if KIND == "rocm" else None, cuda="13.0", xpu="2025")
    cuda = Space(is_available=lambda: KIND in ("cuda", "rocm"), device_count=lambda: 2, get_device_properties=lambda _: card)
    xpu = Space(is_available=lambda: KIND == "xpu", device_count=lambda: 1, get_device_name=lambda _: "Arc")
    backends = Space(mps=Space(is_available=lambda: KIND == "mps", get_name=lambda: "M4"))

    class ones:
        def __init__(self, *shape, device): self.device = device
        def __matmul__(self, other): return self
        def sum(self): return self
        def item(self): return TOTAL if self.device == "cuda:1" else 64**3
"""


def check(project, kind, total=64**3):
    project.commit({"torch.py": TORCH.format(kind=kind, total=total)})
    return project.observe(purpose="device", device=None)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("cuda", "2 x Card (sm_90)"),
        ("rocm", "2 x Card (gfx942)"),
        ("xpu", "Arc"),
        ("mps", "M4"),
        ("cpu", "CPU"),
    ],
)
def test_the_device_is_what_torch_says(project, kind, name):
    seen = check(project, kind)
    assert (seen.problem, seen.device.kind, str(seen.device)) == (None, kind, name)


def test_every_card_must_compute(project):
    assert "cuda:1 computed 7 instead of 262144" in check(project, "cuda", total=7).problem


def test_a_project_without_torch_asks_the_driver(project, tmp_path, monkeypatch):
    (tool := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'NVIDIA L4, 8.9, 580.1'")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    project.commit({})
    device = project.observe(purpose="device", device=None, framework="cargo").device
    assert device == Device("cuda", "NVIDIA L4", "sm_89", 1, device.versions)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert project.observe(purpose="device", device=None, framework="cargo").device.kind == "cpu"
