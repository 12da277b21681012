"""Failures that have to do with devices and element types."""

from tests.scenarios.parts import OPS, TESTS, Edit, Scenario, history, ids, project


def device_mismatch() -> Scenario:
    """A helper tensor stays on the CPU while its input is on another device."""
    ops = """
        def add_positions(x):
            positions = torch.arange(x.shape[-1], dtype=x.dtype, device=x.device)
            return x + positions
    """
    tests = """
        def test_values():
            assert ops.add_positions(torch.ones(3)).tolist() == [1.0, 2.0, 3.0]

        def test_meta():
            assert ops.add_positions(torch.ones(3, device="meta")).is_meta

        def test_fake_cuda():
            with torch._subclasses.FakeTensorMode():
                assert ops.add_positions(torch.ones(3, device="cuda")).is_cuda
    """
    return Scenario(
        project(ops, tests),
        history("Simplify positions", Edit(OPS, ", device=x.device", "")),
        "device-mismatch",
        (OPS, "torch.arange"),
        ids("test_meta", "test_fake_cuda"),
        "Expected all tensors to be on the same device",
    )


def bf16_numpy() -> Scenario:
    """The default dtype becomes bfloat16, which NumPy cannot hold."""
    ops = """
        DTYPE = torch.float32

        def embed(values):
            return torch.tensor(values, dtype=DTYPE) * 2

        def to_numpy(x):
            return x.detach().cpu().numpy()
    """
    tests = """
        def test_embed():
            assert ops.embed([1, 2]).tolist() == [2.0, 4.0]

        def test_export():
            assert ops.to_numpy(ops.embed([1, 2])).sum() == 6.0
    """
    return Scenario(
        project(ops, tests),
        history("Halve memory use", Edit(OPS, "float32", "bfloat16")),
        "unsupported-dtype",
        (OPS, "DTYPE = "),
        ids("test_export"),
        "TypeError: Got unsupported ScalarType BFloat16",
    )


def fp16_tolerance() -> Scenario:
    """A sum accumulates in float16 and drifts out of tolerance; float32 still passes."""
    ops = """
        def blocked_sum(x, block=16):
            total = x.new_zeros((), dtype=torch.float32)
            for chunk in x.split(block):
                total += chunk.sum(dtype=total.dtype)
            return total.to(x.dtype)
    """
    tests = """
        @pytest.mark.parametrize("dtype", ["float32", "float16"])
        def test_sum(dtype):
            x = torch.full((4096,), 0.1).half().to(getattr(torch, dtype))
            torch.testing.assert_close(ops.blocked_sum(x), x.double().sum().to(x.dtype))
    """
    return Scenario(
        project(ops, tests, imports="import pytest\n"),
        history("Avoid a cast in blocked_sum", Edit(OPS, ", dtype=torch.float32", "")),
        "numeric-tolerance",
        (OPS, "new_zeros"),
        ids("test_sum[float16]"),
        "Scalars are not close!",
    )


def arch_gate() -> Scenario:
    """An FP8 test loses its sm_90 gate; here the hardware that lacks the kernel is the CPU."""
    ops = """
        DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
        IS_SM90 = DEVICE == "cuda" and torch.cuda.get_device_capability() == (9, 0)

        def fp8_bmm(a, b):
            scale_a = a.new_ones(a.shape[:2], dtype=torch.float32)
            scale_b = b.new_ones(b.shape[:2], dtype=torch.float32)
            a, b = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)
            return torch._scaled_grouped_mm(a, b.mT, scale_a, scale_b, out_dtype=torch.bfloat16)
    """
    tests = """
        def test_bmm():
            x = torch.ones(2, 16, 32, device=ops.DEVICE)
            assert (x @ x.mT == 32).all()

        @pytest.mark.skipif(not ops.IS_SM90, reason="FP8 grouped matmul needs sm_90")
        def test_fp8_bmm():
            x = torch.ones(2, 16, 32, device=ops.DEVICE)
            assert (ops.fp8_bmm(x, x) == 32).all()
    """
    return Scenario(
        project(ops, tests, imports="import pytest\n"),
        history("Stop skipping the FP8 test", Edit(TESTS, "not ops.IS_SM90", "False")),
        "unsupported-hardware",
        (TESTS, "skipif"),
        ids("test_fp8_bmm"),
        "Could not run 'aten::_scaled_grouped_mm' with arguments from the 'CPU' backend",
    )
