"""Failures that only a real GPU shows. Run them with `pytest -m gpu`."""

from pathlib import Path

import pytest

from bot.confirm.local import confirm
from bot.confirm.probe.model import Request
from bot.git.repository import Repository
from tests import scenarios
from tests.confirm.projects import runner

pytestmark = [pytest.mark.gpu, pytest.mark.timeout(1200)]

SOURCE = """
    import torch

    def shift(x):
        return x + torch.arange(3, device=x.device)

    def last(x):
        return x[torch.tensor([len(x) - 1], device=x.device)]
"""
TESTS = """
    import torch
    import lab

    DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

    def test_shift():
        assert lab.shift(torch.ones(3, device=DEVICE)).tolist() == [1, 2, 3]

    def test_last():
        assert lab.last(torch.ones(3, device=DEVICE)).item() == 1
"""


@pytest.fixture(scope="module")
def gpu():
    # Looking for the driver first spares a machine without one the import of torch.
    if not any(Path("/dev", node).exists() for node in ("nvidiactl", "kfd", "dxg")):
        pytest.skip("no GPU")
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("torch sees no GPU")
    return {"device": "rocm" if torch.version.hip else "cuda", "framework": "pytest"}


def test_device_mismatch(gpu, project):
    base = project.commit({"lab.py": SOURCE, "test_lab.py": TESTS})
    head = project.commit({"lab.py": SOURCE.replace("3, device=x.device", "3")})
    found = project.confirm(Request(base, head, ("test_lab.py::test_shift",)), **gpu)
    assert (found.verdict, found.cause) == ("regression", "device-mismatch")
    assert (found.device.kind, found.only_on_device) == (gpu["device"], True)


def test_device_side_assert(gpu, project):
    base = project.commit({"lab.py": SOURCE, "test_lab.py": TESTS})
    head = project.commit({"lab.py": SOURCE.replace("len(x) - 1", "len(x)")})
    found = project.confirm(Request(base, head, ("test_lab.py::test_last",)), **gpu)
    assert (found.verdict, found.cause) == ("regression", "device-memory-fault")


def test_cuda_name_collision(gpu, tmp_path):
    truth = scenarios.build("collision-cuda", tmp_path)
    request = Request("good", "bad", ("tests/test_ops.py",), bisect=True)
    found = confirm(Repository.open(tmp_path), request, runner(**gpu))
    assert (found.verdict, found.cause) == ("regression", "test-name-collision")
    assert (found.culprit, found.only_on_device) == (truth["culprit"], True)
