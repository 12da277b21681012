"""Blame, from real diffs. Python's failures are really run; other runners' are written out."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

from bot.diagnosis.blame import SuspectDiff
from bot.diagnosis.diagnose import diagnose_text
from bot.diagnosis.finding import Finding
from bot.git.repository import Repository
from bot.logs.failure import Failure, Frame

PROJECT = {
    "lab/__init__.py": "from .ops import area as surface\n",
    "lab/units.py": "SCALE = 1\n",
    "lab/ops.py": dedent("""\
        from lab import units

        def area(width, height):
            product = width * height
            return product * units.SCALE

        def ratio(a, b):
            divisor = b
            result = a / divisor
            return round(result, 2)

        def spare():
            return 0
        """),
    "tools/ops.py": "def area(width, height):\n    return 0\n",
    "tests/test_ops.py": dedent("""\
        import pytest
        import lab
        from lab.ops import ratio

        def test_area():
            found = lab.surface(2, height=3)
            assert found == 6

        def test_ratio():
            assert ratio(1, 2) == 0.5

        @pytest.mark.skip(reason="no device")
        def test_device():
            raise RuntimeError("no device")
        """),
}
OPS, TESTS = "lab/ops.py", "tests/test_ops.py"
BROKEN_AREA = (OPS, "width * height", "width + height")
BROKEN_RATIO = (OPS, "divisor = b", "divisor = b - 2")


class Change:
    """A repository with two commits, each a list of (path, old, new) edits to the last."""

    def __init__(self, folder, files, *edits, before=()):
        self.folder, self.files = folder, dict(files)
        self.git("init", "--quiet")
        self.commit(before)
        self.commit(edits)
        repository = Repository.open(folder)
        self.diff = repository.diff(repository.resolve("HEAD~"), repository.resolve("HEAD"))

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *args], cwd=self.folder, check=True)

    def commit(self, edits):
        for path, old, new in edits:
            assert old in self.files.get(path, "")
            self.files[path] = self.files.get(path, "").replace(old, new, 1)
        for path, text in self.files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(text.encode())
        self.git("add", ".")
        self.git("commit", "--quiet", "--message", "Change")

    def blamed(self, finding, *, reading=True):
        found = blame(finding, self.diff, self.files.get if reading else None)
        return found and (found.file, found.line)


def blame(finding, diff, read=None, **options):
    return SuspectDiff(diff, read, **options).blamed(finding).blame


def run_tests(folder):
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
    command = [sys.executable, "-m", "pytest"]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return diagnose_text(run.stdout + run.stderr).findings[0]


def finding(headline="AssertionError", *frames, cause="assertion", test=None):
    return Finding(cause, "", "", (Failure(headline, 1, (headline,), test, frames),))


@pytest.mark.parametrize(
    ("edit", "line", "reason"),
    [
        ((OPS, "a / divisor", "a / 0"), 9, "the failure passes through this changed line"),
        (BROKEN_RATIO, 8, "this changes `ratio`, which the failure passes through"),
        (BROKEN_AREA, 4, "this changes `area`, which the failing code uses"),
        (("lab/units.py", "1", "2"), 1, "this changes `SCALE`, which the failing code uses"),
        ((OPS, "    divisor = b\n", ""), 7, "this changes `ratio`, which the failure passes through"),
        ((TESTS, '@pytest.mark.skip(reason="no device")\n', ""), 12, "this changes `test_device`, which the failure passes through"),
        ((OPS, "def ratio", "def quotient"), 7, "the error is about `ratio`, which is removed or declared differently here"),
        ((OPS, "width, height", "width, tall"), 3, "the error is about `height`, which is removed or declared differently here"),
    ],
)  # fmt: skip
def test_the_edit_that_broke_a_test_is_blamed_among_others(tmp_path, edit, line, reason):
    innocent = [("tools/ops.py", "return 0", "return 1"), (OPS, "return 0", "return 1")]
    change = Change(tmp_path, PROJECT, edit, *innocent)
    found = blame(run_tests(tmp_path), change.diff, change.files.get)
    assert (found.file, found.line, found.reason) == (edit[0], line, reason)


@pytest.fixture(scope="module")
def old_failures(tmp_path_factory):
    """The findings of a project whose two tests fail, one by a wrong value and one by an error."""
    found = []
    for fault in (BROKEN_AREA, BROKEN_RATIO):
        folder = tmp_path_factory.mktemp("broken")
        Change(folder, PROJECT, fault)
        found.append(run_tests(folder))
    return found


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(("tools/ops.py", "return 0", "return 1"), id="a like name in a like file"),
        pytest.param((OPS, "return 0", "return 1"), id="another function"),
        pytest.param((OPS, "\ndef spare():\n    return 0\n", ""), id="a neighbour deleted"),
        pytest.param((OPS, "round(result, 2)", "round(result, 3)"), id="after the failing line"),
        pytest.param((OPS, "a / divisor", "a/divisor  # may raise"), id="layout and a comment"),
        pytest.param((OPS, "def area(width, height):", "def area(\n    width,\n    height,\n):"), id="wrapped"),
        pytest.param((OPS, "ratio(a, b):", "ratio(a: int, b: dict[str, list[int]] | None) -> float:"), id="annotations"),
        pytest.param((OPS, "height):\n", 'height):\n    """Of a rectangle.\n\n    In units.\n    """\n'), id="a docstring"),
        pytest.param((TESTS, 'RuntimeError("no device")', "OSError"), id="another test"),
        pytest.param(("README.md", "", "def area(x):\n    ratio = 1\n"), id="documentation"),
    ],
)  # fmt: skip
def test_an_old_failure_is_not_blamed_on_a_harmless_edit(tmp_path, old_failures, edit):
    change = Change(tmp_path, PROJECT, edit, before=[BROKEN_AREA, BROKEN_RATIO])
    for failure in old_failures:
        assert change.blamed(failure) is None
        assert change.blamed(failure, reading=False) is None


@pytest.mark.parametrize(("call", "line"), [("x.clamp(low, high)", None), ("x.clamp(low)", 2)])
def test_a_function_respelled_as_a_method_is_no_change(tmp_path, call, line):
    files = {OPS: "def clip(x, low, high):\n    return torch.clamp(x, low, high)\n"}
    change = Change(tmp_path, files, (OPS, "torch.clamp(x, low, high)", call))
    assert change.blamed(finding("Error", Frame(OPS, 2, "clip"))) == (line and (OPS, line))


def test_a_crash_is_followed_through_source_that_its_log_does_not_show(tmp_path):
    fault = (OPS, "product = width * height", "product = 0")
    crash = [
        (OPS, "return 0", "__import__('ctypes').string_at(0)"),
        (TESTS, "assert found", "assert lab.ops.spare()"),
    ]
    change = Change(tmp_path, PROJECT, fault, before=crash)
    assert change.blamed(run_tests(tmp_path)) == (OPS, 4)


@pytest.mark.parametrize("reading", [True, False])
@pytest.mark.parametrize(
    ("logged", "function", "is_ours"),
    [
        ("/home/runner/work/lab/lab/lab/ops.py", "ratio", True),
        (r"D:\a\lab\lab\ops.py", "ratio", True),
        ("../lab/ops.py", "ratio", True),
        ("/venv/lib/python3.12/site-packages/lab/ops.py", "ratio", True),
        ("/venv/lib/python3.12/site-packages/other/lab/ops.py", "ratio", False),
        ("/usr/lib/python3.12/ops.py", "ratio", False),
        ("/src/biolab/ops.py", "ratio", False),
        ("/src/lab/ops.py", "another_function", False),
        ("/src/\0/ops.py", "ratio", False),
    ],
)
def test_a_frame_must_be_in_this_very_file(divisor_change, logged, function, is_ours, reading):
    found = divisor_change.blamed(finding("Error", Frame(logged, 9, function)), reading=reading)
    assert found == ((OPS, 8) if is_ours else None)


@pytest.fixture(scope="module")
def divisor_change(tmp_path_factory):
    return Change(tmp_path_factory.mktemp("divisor"), PROJECT, BROKEN_RATIO)


@pytest.mark.parametrize("cause", ["network", "driver-or-runner", "host-out-of-memory"])
def test_the_machines_faults_blame_no_line(divisor_change, cause):
    assert divisor_change.blamed(finding("Error", Frame(OPS, 8, "ratio"), cause=cause)) is None


def test_a_linter_may_object_to_layout_alone(tmp_path):
    change = Change(tmp_path, PROJECT, (OPS, "a / divisor", "a /divisor"))
    assert change.blamed(finding("E225", Frame(OPS, 9), cause="lint")) == (OPS, 9)
    assert change.blamed(finding("E225", Frame(OPS, 10), cause="lint")) is None


def test_a_moved_pin_is_blamed_only_for_its_own_package(tmp_path):
    pins = {"requirements.txt": "numpy==2.1\ntriton==3.0\n"}
    change = Change(tmp_path, pins, ("requirements.txt", "3.0", "9.0"))
    missing = "ERROR: No matching distribution found for "
    assert change.blamed(finding(missing + "triton==9.0", cause="dependency")) == (
        "requirements.txt",
        2,
    )
    assert change.blamed(finding(missing + "numpy==2.1", cause="dependency")) is None


def test_a_constant_that_takes_the_rejected_dtype_is_blamed_from_the_diff_alone(tmp_path):
    files = {OPS: "DTYPE = torch.float32\n\ndef export(x):\n    return x.numpy()\n"}
    change = Change(tmp_path, files, (OPS, "float32", "bfloat16"))
    for dtype, expected in [("BFloat16", (OPS, 1)), ("Float8_e5m2", None)]:
        failure = finding(
            f"Got unsupported ScalarType {dtype}", Frame(OPS, 4), cause="unsupported-dtype"
        )
        assert change.blamed(failure, reading=False) == expected


NATIVE = {
    "src/scan.cu": "int scan(const int* x,\n         int n)\n{\n  int total = 0;\n  return total;\n}\n",
    "src/sort.cu": "int scan(int n) {\n  return n;\n}\n",
    "test/scan_test.cc": '#include "scan.h"\n\nTEST(Scan, Sums) {\n  EXPECT_EQ(scan(x, 4), 10);\n}\n',
    "src/Kernels.java": "public class Kernels {\n    public static void add(int[] a) {\n        a[0] += 1;\n    }\n}\n",
    "test/TestAdd.java": "public class TestAdd {\n    @Test\n    public void testOne() {\n        run(Kernels::add, 1);\n    }\n}\n",
    "src/tile.rs": "pub fn width() -> u32 {\n    8\n}\n\n#[test]\nfn is_wide() {\n    assert_eq!(width(), 8);\n}\n",
    "test/test_nn.py": "class TestNN(TestCase):\n    def test_relu(self, device):\n        check(1)\n",
}  # fmt: skip


@pytest.mark.parametrize(
    ("edit", "failure", "line"),
    [
        (("src/scan.cu", "= 0", "= 1"), finding("Failure", Frame("/b/test/scan_test.cc", 4), test="Scan.Sums"), 4),
        (("src/sort.cu", "return n", "return 1"), finding("Failure", Frame("/b/test/scan_test.cc", 4), test="Scan.Sums"), None),
        (("src/scan.cu", "int scan", "int prefix"), finding("error: identifier \"scan\" is undefined", cause="build-error"), 1),
        (("test/scan_test.cc", "4)", "400)"), finding("Segmentation fault", test="Scan.Sums"), 4),
        (("test/scan_test.cc", "4)", "400)"), finding("Segmentation fault", test="Sort.Sums"), None),
        (("src/Kernels.java", "+= 1", "+= 2"), finding("Error", Frame("/b/test/TestAdd.java", 4), test="lab.TestAdd#testOne"), 3),
        (("src/Kernels.java", "[0]", "[9]"), finding("Error", Frame("Kernels.java", 3, "src.Kernels.add")), 3),
        (("src/Kernels.java", "[0]", "[9]"), finding("Error", Frame("Kernels.java", 3, "org.other.Kernels.add")), None),
        (("test/TestAdd.java", "1)", "2)"), finding("expected:<1>", test="lab.TestAdd#testOne"), 4),
        (("test/TestAdd.java", "1)", "2)"), finding("expected:<1>", test="lab.TestMul#testOne"), None),
        (("src/tile.rs", "    8", "    4"), finding("assertion failed", Frame("src/tile.rs", 7), test="tile::is_wide"), 2),
        (("test/test_nn.py", "1", "2"), finding(test="test_nn.py::TestNNCUDA::test_relu_cuda_float16"), 3),
        (("test/test_nn.py", "1", "2"), finding(test="test_relu_cuda (__main__.TestNNCUDA.test_relu_cuda)"), 3),
        (("test/test_nn.py", "1", "2"), finding(test="test_ops.py::TestNNCUDA::test_relu_cuda"), None),
    ],
)  # fmt: skip
def test_other_languages_and_runners(tmp_path, edit, failure, line):
    assert Change(tmp_path, NATIVE, edit).blamed(failure) == (line and (edit[0], line))


@pytest.mark.parametrize("path", ["lab/my ops.py", "lab/größe.py"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\x0c\n", " # \r old Mac\n"])
def test_odd_names_and_line_endings_keep_their_line_numbers(tmp_path, path, ending):
    change = Change(tmp_path, {path: f"a = 1{ending}b = 2{ending}c = 3"}, (path, "3", "1 / 0"))
    assert change.blamed(finding("ZeroDivisionError", Frame(path, 3))) == (path, 3)


@pytest.mark.parametrize(
    "diff", ["", "not a diff", "--- a/x.py\n+++ b/x.py\n@@ -1,5 +1,5 @@\n+x\n"]
)
def test_an_empty_or_broken_diff_blames_nothing(diff):
    assert blame(finding("Error", Frame("x.py", 1)), diff) is None
