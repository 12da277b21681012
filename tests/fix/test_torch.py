"""Each mechanical fix, proved by real runs of tests that really fail."""

import pytest

from bot.confirm.probe.model import Request
from bot.fix.proof import LocalSteps
from bot.fix.search import find_fix
from tests.confirm.projects import runner
from tests.confirm.test_gpu import gpu  # noqa: F401
from tests.scenarios.parts import QUICK_START

LIB = """
    import torch

    def export(x):
        return x.detach().numpy()

    class Bias(torch.nn.Module):
        def __init__(self, device):
            super().__init__()
            self.bias = torch.nn.Parameter(torch.ones(2, device=device))

        def forward(self, x):
            return x + self.bias

    def total(x):
        return x.sum()

    def fp8_bmm(a, b):
        scale = a.new_ones(a.shape[:2])
        a, b = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)
        return torch._scaled_grouped_mm(a, b.mT, scale, scale, out_dtype=torch.bfloat16)
"""
TESTS = """
    import pytest
    import torch

    import lib

    def test_integers_stay_exact():
        assert lib.export(torch.tensor([2**40 + 1])).tolist() == [2**40 + 1]

    def test_export():
        assert lib.export(torch.ones(2, dtype=torch.bfloat16)).sum() == 2

    def test_inputs():
        model = lib.Bias("meta")
        x = torch.ones(2, 2)
        assert model(x).shape == (2, 2)

    def test_total():
        x = torch.full((300,), 0.1, dtype=torch.float16)
        expected = sum(x)
        torch.testing.assert_close(lib.total(x), expected)

    def test_fp8():
        x = torch.ones(2, 16, 32)
        assert (lib.fp8_bmm(x, x) == 32).all()

    @pytest.mark.xfail(strict=True)
    def test_empty():
        assert lib.total(torch.ones(0)) == 0
"""


def search(project, tests, **settings):
    """The base has no tests, so that only head's runs import torch."""
    base = project.commit({"lib.py": LIB} | QUICK_START)
    request = Request(base, project.commit({"test_lib.py": tests}), ("test_lib.py",))
    steps = LocalSteps(project.repository, runner(**{"framework": "pytest"} | settings))
    fix = find_fix(project.repository, request, steps)
    assert fix.proved, (fix.found.obstacle, fix.refused, fix.notes)
    return fix, [line[1:].strip() for line in fix.proved.patch.split("\n")[4:] if line[:1] == "+"]


@pytest.mark.slow
def test_five_causes_get_one_patch(project):
    """The CPU stands for hardware that lacks a kernel, and `meta` for a second device."""
    fix, added = search(project, TESTS)
    assert [each.cause for each in fix.found.failing] == [
        "unsupported-dtype",
        "device-mismatch",
        "numeric-tolerance",
        "missing-backend-op",
        "unexpected-success",
    ]
    assert added == [
        "return (x.float() if x.dtype == torch.bfloat16 else x).detach().numpy()",
        "++ b/test_lib.py",
        "x = torch.ones(2, 2, device=next(model.parameters()).device)",
        "expected = sum(x.cpu().float()).to(x.device, x.dtype)",
        '@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")',
    ]
    assert "\n-@pytest.mark.xfail(strict=True)\n" in fix.proved.patch
    assert (fix.proved.source, fix.proved.guarded) == ("skip", ("test_lib.py::test_fp8",))
    assert (fix.patched.passed, fix.refused) == (4, ())


@pytest.mark.gpu
@pytest.mark.timeout(1200)
def test_inputs_move_to_a_real_gpu(gpu, project):  # noqa: F811
    tests = """
        import torch
        import lib

        def test_inputs():
            model = lib.Bias("cuda")
            assert model(torch.ones(2, 2)).shape == (2, 2)
    """
    fix, added = search(project, tests, **gpu)
    assert "torch.ones(2, 2, device=next(model.parameters()).device)" in added[0]
    assert fix.found.device.kind == gpu["device"]


@pytest.mark.gpu
@pytest.mark.timeout(1200)
def test_a_guard_skips_a_real_gpu_that_is_too_old(gpu, project):  # noqa: F811
    tests = """
        import torch

        def test_kernel():
            if torch.cuda.get_device_capability() < (99, 0):
                raise RuntimeError("this kernel requires compute capability >= 99.0")
    """
    fix, _ = search(project, tests, **gpu)
    assert (fix.proved.source, fix.patched.runs) == ("skip", 0)
