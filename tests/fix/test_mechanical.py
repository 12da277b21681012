"""What each mechanical fix makes of a file. No test runs here: `test_torch.py` proves them."""

from textwrap import dedent

import pytest

from bot.confirm.probe.model import Device, Request
from bot.fix import mechanical
from bot.fix.candidate import ChangeUnderTest
from bot.fix.reproduction import FailingTest
from bot.logs.failure import Frame

CPU, A10G = Device("cpu", "x86_64"), Device("cuda", "NVIDIA A10G", "sm_86", 1)
MI210 = Device("rocm", "AMD Instinct MI210", "gfx90a", 1)
BFLOAT16 = "TypeError: Got unsupported ScalarType BFloat16"
NEEDS_HOPPER = "RuntimeError: grouped_mm requires compute capability >= 9.0"


@pytest.fixture
def fixes(project):
    """The lines that each alternative takes out and puts in. `# !` marks a traceback's lines."""

    def run(cause, test_file, lib="", headline="", test="test_it", device=CPU, base=None, **facts):
        files = {"test_lib.py": dedent(test_file), "lib.py": dedent(lib)}
        frames = tuple(
            Frame(f"/runner/work/{name}", number)
            for name, text in files.items()
            for number, line in enumerate(text.split("\n"), 1)
            if line.endswith("  # !")
        )
        before = project.commit({"test_lib.py": base} if base else {})
        head = project.commit({name: text.replace("  # !", "") for name, text in files.items()})
        failure = FailingTest(f"test_lib.py::{test}", headline, "", cause, frames, **facts)
        change = ChangeUnderTest(project.repository, Request(before, head))
        found = mechanical.candidates(change, device, [failure])
        diffs = (project.repository.diff(head, each.tree).split("\n")[4:] for each in found)
        return [[line for line in diff if line.startswith(("+", "-"))] for diff in diffs]

    return run


def added(alternatives):
    return [[line[1:].strip() for line in each if line[0] == "+"] for each in alternatives]


@pytest.mark.parametrize(
    ("line", "alternatives"),
    [
        ("return make( 2 ).numpy()  # é", ["return make( 2 ).float().numpy()  # é"]),
        ("return 'é', (x + y).numpy()", ["return 'é', (x + y).float().numpy()"]),
        ("return x.detach().cpu().numpy()", ["return (x.float() if x.dtype == torch.bfloat16 else x).detach().cpu().numpy()"]),
        ("return np.asarray(x)", ['return np.asarray(x.float() if getattr(x, "dtype", None) is torch.bfloat16 else x)']),
        ("return np.asarray(f(x).numpy(), np.float64)", ["return np.asarray(f(x).float().numpy(), np.float64)"]),
        ("return f(x).numpy(), g(y).numpy()", ["return f(x).float().numpy(), g(y).float().numpy()", "return f(x).float().numpy(), g(y).numpy()", "return f(x).numpy(), g(y).float().numpy()"]),
        ("return plot(x)", []),
    ],
)  # fmt: skip
def test_a_cast_in_shared_code_spares_other_types_where_it_can(fixes, line, alternatives):
    lib = f"import numpy as np\nimport torch\n\ndef export(x, y):\n    {line}  # !\n"
    found = fixes("unsupported-dtype", "def test_it():\n    export()  # !\n", lib, BFLOAT16)
    assert added(found) == [[each] for each in alternatives]


def test_a_test_casts_its_own_values_plainly(fixes):
    test = """
        from numpy.testing import assert_allclose

        def test_it():
            out = run()
            assert_allclose(-out, [1, 2], rtol=1e-3)  # !
    """
    found = fixes("unsupported-dtype", test, headline=BFLOAT16)
    assert added(found) == [["assert_allclose((-out).float(), [1, 2], rtol=1e-3)"]]


def test_another_unsupported_type_gets_no_cast(fixes):
    test = "def test_it():\n    (a @ b).numpy()  # !\n"
    assert fixes("unsupported-dtype", test, headline="\"addmm\" not implemented for 'Long'") == []


@pytest.mark.parametrize(
    ("body", "fixed"),
    [
        (["model = Net().to(DEV)", "x = torch.ones(2)", "model(x)"], ["x = torch.ones(2, device=DEV)"]),
        (["model = Net().cuda()", "model(torch.ones(2), torch.zeros(2))"], ['model(torch.ones(2, device="cuda"), torch.zeros(2, device="cuda"))']),
        (["model = lib.build()", "x = torch.ones(2) * 2", "model(x)"], ["x = torch.ones(2, device=next(model.parameters()).device) * 2"]),
        (["x = torch.ones(2)", "model = lib.build()", "model.forward(x)"], ["model.forward(x.to(next(model.parameters()).device))"]),
        (["x = torch.from_numpy(data).to(torch.half)", "lib.run(x)"], ["x = torch.from_numpy(data).to(lib.DEVICE).to(torch.half)"]),
        (["want = torch.ones(2)", "x = torch.ones(2)", "torch.equal(lib.run(x).cpu(), want)"], ["x = torch.ones(2, device=lib.DEVICE)"]),
        (["x = torch.ones(", "    2,", "    dtype=torch.half,", ")", "lib.run(x)"], ["device=lib.DEVICE,"]),
        (["x = torch.ones(2, device='cpu')", "lib.run(x)"], None),
        (["x = torch.ones(2)", "lib.run(x.cuda())"], None),
    ],
)  # fmt: skip
def test_inputs_are_made_on_the_models_device(fixes, body, fixed):
    test = "import torch\nimport lib\n\ndef test_it():\n    " + "\n    ".join(body) + "  # !\n"
    lib = "DEVICE = pick()\n\ndef run(x):\n    return other(x)  # !\n"
    assert added(fixes("device-mismatch", test, lib))[:1] == ([fixed] if fixed else [])


@pytest.mark.parametrize(
    ("imports", "call", "lib", "fixed"),
    [
        ("from lib import run", "run", "W = load()\ndef run(x):\n    return x + W  # !\n", ["from lib import run, W", "run(torch.ones(2, device=W.device))"]),
        ("import lib as net", "net.MODEL", "MODEL = load()\n", ["net.MODEL(torch.ones(2, device=next(net.MODEL.parameters()).device))"]),
        ("from lib import run", "run", "def run(x):\n    return x + load()  # !\n", None),
    ],
)  # fmt: skip
def test_the_device_may_come_from_the_projects_module(fixes, imports, call, lib, fixed):
    test = f"import torch\n{imports}\n\ndef test_it():\n    {call}(torch.ones(2))  # !\n"
    assert added(fixes("device-mismatch", test, lib)) == ([fixed] if fixed else [])


def test_a_stray_tensor_in_the_code_is_moved_before_any_input(fixes):
    lib = """
        import torch

        def add_positions(scale, x):
            positions = torch.arange(x.shape[-1]) * scale
            return x + positions  # !
    """
    found = fixes("device-mismatch", "def test_it():\n    add_positions(1, x)  # !\n", lib)
    assert added(found)[0] == ["positions = torch.arange(x.shape[-1], device=x.device) * scale"]


@pytest.mark.parametrize(
    ("body", "fixed"),
    [
        (["ref = x @ y", "assert_close(lib.mm(x, y), ref)"], ["ref = (x.cpu().float() @ y.cpu().float()).to(x.device, x.dtype)"]),
        (["assert_close(torch.softmax(x, x.ndim - 1), lib.softmax(x))"], ["assert_close(torch.softmax(x.cpu().float(), x.ndim - 1).to(x.device, x.dtype), lib.softmax(x))"]),
        (["out = lib.take(x, at)", "expected = lib.naive(x, at)", "assert torch.allclose(out, expected, atol=0.1)"], ["expected = lib.naive(x.cpu().float(), at.cpu()).to(x.device, x.dtype)"]),
        (["total = torch.zeros((), dtype=torch.half)", "for each in x:", "    total += each", "assert_close(lib.sum(x), total)"], ["total = torch.zeros((), dtype=torch.float32)", "for each in x.cpu().float():", "assert_close(lib.sum(x), total.to(x.device, x.dtype))"]),
        (["assert_close(lib.sum(x), x.double().sum().half())"], None),
        (["assert_close(lib.fast(x), lib.slow(x))"], None),
        (["expected = lib.fast(x)", "assert_close(x + x, expected)"], None),
        (["assert_close(lib.sum(x), torch.tensor(2.0))"], None),
    ],
)  # fmt: skip
def test_only_the_reference_is_computed_in_float32(fixes, body, fixed):
    start = ["x = torch.rand(9).half()", "y = torch.rand_like(x)", "at = torch.randint(9, (2,))"]
    test = (
        "import torch\nimport lib\nfrom torch.testing import assert_close\n\ndef test_it():\n    "
    )
    found = fixes("numeric-tolerance", test + "\n    ".join(start + body) + "  # !\n")
    assert added(found) == ([fixed] if fixed else [])


@pytest.mark.parametrize(
    ("device", "cause", "headline", "condition"),
    [
        (A10G, "unsupported-hardware", NEEDS_HOPPER, "torch.cuda.is_available() and torch.cuda.get_device_capability() < (9, 0),"),
        (A10G, "unsupported-hardware", "only supported with compute capability >= 9.0 or 8.9", "torch.cuda.is_available() and torch.cuda.get_device_capability() < (8, 9),"),
        (A10G, "unsupported-hardware", "Incompatibility with architecture 'sm_86'", "torch.cuda.is_available() and torch.cuda.get_device_capability() == (8, 6),"),
        (MI210, "unsupported-hardware", "needs target feature fp8-insts", 'torch.cuda.is_available() and "gfx90a" in getattr(torch.cuda.get_device_properties(0), "gcnArchName", ""),'),
        (CPU, "unsupported-hardware", "FlashAttention only supports Ampere GPUs or newer.", "not torch.cuda.is_available() or torch.cuda.get_device_capability() < (8, 0),"),
        (CPU, "missing-backend-op", "Could not run 'aten::mm' with arguments from the 'CPU' backend", '@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")'),
        (A10G, "missing-backend-op", "Could not run 'aten::mm' with arguments from the 'CPU' backend", None),
        (A10G, "unsupported-hardware", "CUDA error: no kernel image is available for execution", None),
        (A10G, "driver-or-runner", "Failed to initialize NVML", None),
    ],
)  # fmt: skip
def test_a_guard_skips_only_hardware_that_lacks_the_feature(
    fixes, device, cause, headline, condition
):
    test = "import pytest\nimport torch\n\ndef test_it():\n    run()\n"
    found = added(fixes(cause, test, headline=headline, device=device))
    assert condition in found[0] if condition else found == []


def test_a_guard_suits_unittest_and_brings_its_import(fixes):
    test = """\
        'Tests.'
        from unittest import TestCase
        import torch

        class TestOps(TestCase):
            @dtypes(torch.half)
            def test_mm(self):
                run()
    """
    name = "TestOpsCUDA::test_mm_cuda_float16"
    assert fixes("unsupported-hardware", test, "", NEEDS_HOPPER, name, A10G) == [
        [
            "+import unittest",
            "+    @unittest.skipIf(",
            "+        torch.cuda.is_available() and torch.cuda.get_device_capability() < (9, 0),",
            "+        'needs compute capability 9.0',",
            "+    )",
        ]
    ]


@pytest.mark.parametrize(
    ("names", "rows", "case", "marked"),
    [
        ("dtype", "[torch.half, torch.float8]", "dtype1", "[torch.half, pytest.param(torch.float8, marks=SKIP)]"),
        ("n,kind", "[(1, 'a'), (2, 'b')]", "1-a", "[pytest.param(1, 'a', marks=SKIP), (2, 'b')]"),
        ("n", "[1, pytest.param(2, id='big')]", "big", "[1, pytest.param(2, id='big', marks=SKIP)]"),
    ],
)  # fmt: skip
def test_a_guard_for_one_case_comes_second(fixes, names, rows, case, marked):
    mark = f"@pytest.mark.parametrize('{names}', {{}})"
    test = f"import pytest\nimport torch\n{mark.format(rows)}\ndef test_it(): ...\n"
    skip = "pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a GPU')"
    found = added(fixes("unsupported-hardware", test, test=f"test_it[{case}]"))
    assert found == [[f"@{skip}"], [mark.format(marked).replace("SKIP", skip)]]


def test_a_guard_that_the_change_took_off_is_put_back(fixes):
    test = "import pytest\n\n@pytest.mark.skipif({}, reason='needs sm_90')\ndef test_it():\n    run()\n"
    base, head = test.format("not IS_SM90"), test.format("False")
    found = fixes("unsupported-hardware", head, headline=NEEDS_HOPPER, base=base)
    assert added(found) == [["@pytest.mark.skipif(not IS_SM90, reason='needs sm_90')"]]


def test_no_guard_hides_what_passed_on_this_hardware(fixes):
    test = "import torch\n\ndef test_it():\n    run()\n"
    facts = {"headline": NEEDS_HOPPER, "device": A10G, "base": test, "passed_at_base": True}
    assert fixes("unsupported-hardware", test, **facts) == []


@pytest.mark.parametrize(
    ("source", "test", "first"),
    [
        ("import pytest\n\n@pytest.mark.slow\n@pytest.mark.xfail(\n    strict=True,\n)\ndef test_it(): ...\n", "test_it", ["-@pytest.mark.xfail(", "-    strict=True,", "-)"]),
        ("import pytest\n\nimport lib\n\n@pytest.mark.xfail\ndef test_it(): ...\n", "test_it", ["-import pytest", "-", "-@pytest.mark.xfail"]),
        ("import unittest\n\nclass A(unittest.TestCase):\n    @unittest.expectedFailure\n    def test_it(self): ...\nclass B(A):\n    @expectedFailureCUDA\n    def test_it(self): ...\n", "B::test_it", ["-    @expectedFailureCUDA"]),
        ("import pytest\nCASES = [pytest.param(1, marks=xfail), pytest.param(2, marks=xfail)]\n@pytest.mark.parametrize('n', CASES)\ndef test_it(n): ...\n", "test_it[2]", ["-CASES = [pytest.param(1, marks=xfail), pytest.param(2, marks=xfail)]", "+CASES = [pytest.param(1, marks=xfail), pytest.param(2)]"]),
        ("pytestmark = [xfail(strict=True), slow]\ndef test_it(): ...\n", "test_it", ["-pytestmark = [xfail(strict=True), slow]", "+pytestmark = [slow]"]),
    ],
)  # fmt: skip
def test_only_the_tests_own_expected_failure_is_dropped(fixes, source, test, first):
    assert fixes("unexpected-success", source, test=test) == [first]


def test_line_endings_and_a_byte_order_mark_stay(project):
    source = b"\xef\xbb\xbfimport torch\r\n\r\ndef test_it():\r\n\trun()\r\n"
    base = project.commit({})
    (project.folder / "test_lib.py").write_bytes(source)
    change = ChangeUnderTest(project.repository, Request(base, project.commit({})))
    failure = FailingTest("test_lib.py::test_it", "needs a newer GPU", cause="unsupported-hardware")
    (fixed,) = mechanical.candidates(change, CPU, [failure])
    assert change.patch_for(fixed.tree)
    assert project.repository.read(fixed.tree, "test_lib.py") == (
        b"\xef\xbb\xbfimport pytest\r\nimport torch\r\n\r\n"
        b'@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")\r\n'
        b"def test_it():\r\n\trun()\r\n"
    )
