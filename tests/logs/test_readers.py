"""Each tool's real output, as samples/record.sh records it."""

from functools import cache
from pathlib import Path

import pytest

from bot.diagnosis.diagnose import diagnose_log
from bot.logs.readers import TEST_RUNNERS, TOOLS, reader_named, readers_for
from bot.logs.text import Log

SAMPLES = Path(__file__).with_name("samples")
MISSING = "FileNotFoundError: [Errno 2] No such file or directory: 'weights/tiny.bin'"
ZERO = "ZeroDivisionError: division by zero"
NO_MODULE = "ModuleNotFoundError: No module named 'missing_kernels'"
LOAD, SCALE = (f"test_kernels.py::TestKernels::test_{name}" for name in ("load", "scale"))
PYTEST = [(LOAD, MISSING, "kernels.py:5"), (SCALE, ZERO, "kernels.py:8")]
GTEST = [
    ("Warp.Size", "Expected equality of these values:", "warp_test.cpp:3"),
    ("Warp.Throws", '"no kernel image is available" thrown', None),
]
RERUN = [("test_retry.py::test_broken", "assert (1 + 1) == 3", "test_retry.py:8")]
READ = "test_crash.py::test_read"

# For each failure: its test, part of its headline, and a place that its frames must include.
EXPECTED = {
    "pytest_long.log": PYTEST,
    "pytest_long.xml": PYTEST,
    "pytest_short.log": PYTEST,
    "pytest_native.log": PYTEST,
    "pytest_xdist.log": PYTEST,
    "pytest_line.log": [
        (LOAD, "RuntimeError: the model could not start", None),
        (SCALE, ZERO, None),
    ],
    "pytest_rerun.log": RERUN,
    "pytest_rerun.xml": RERUN,
    "pytest_collection.log": [
        ("test_import.py", NO_MODULE, "test_import.py:1"),
        ("test_syntax.py", "SyntaxError: invalid syntax", "test_syntax.py:1"),
    ],
    "pytest_subprocess.log": [("test_launch.py::test_launch", NO_MODULE, "test_launch.py:4")],
    "pytest_segfault.log": [(READ, "Segmentation fault", "test_crash.py:4")],
    "pytest_worker_crash.log": [(READ, "Segmentation fault", "test_crash.py:4")],
    "pytest_timeout.log": [("test_hang.py::test_wait", "+ Timeout +", "test_hang.py:4")],
    "unittest.log": [
        ("test_kernels.TestKernels.test_load", MISSING, "kernels.py:3"),
        ("test_kernels.TestKernels.test_scale", ZERO, "kernels.py:8"),
    ],
    "torch_harness.log": [
        ("__main__.TestOps.test_sum", "Tensor-likes are not close!", "test_ops.py:6")
    ],
    "traceback.log": [(None, MISSING, "kernels.py:3")],
    "ruff.log": [(None, "F401", "shapes.py:1")],
    "ruff_format.log": [(None, "would be reformatted", "shapes.py:2")],
    "mypy.log": [(None, "Incompatible types in assignment", "shapes.py:2")],
    "pip_missing.log": [(None, "satisfies the requirement missing-kernels==9.9", None)],
    "pip_build.log": [(None, "RuntimeError: CUDA_HOME is not set", None)],
    "gcc.log": [(None, "‘lanes’ undeclared", "warp.c:2")],
    "clang.log": [(None, "undeclared identifier 'lanes'", "warp.cpp:2")],
    "nvcc.log": [(None, 'identifier "lanes" is undefined', "warp.cu:2")],
    "ld.log": [(None, "undefined reference to `launch()'", None)],
    "cmake.log": [(None, 'configuration file provided by "Warp"', "CMakeLists.txt:3")],
    "asan.log": [(None, "AddressSanitizer: heap-buffer-overflow", "warp.cpp:3")],
    "gtest.log": GTEST,
    "gtest.xml": GTEST,
    "gtest_abort.log": [("Abort.Dies", "Assertion `2 < 1' failed", None)],
    "ctest.log": [("reduce", "error: sum is 3, not 4", None), ("hang", "***Timeout", None)],
    "ctest.xml": [("reduce", "error: sum is 3, not 4", None), ("hang", "Failed", None)],
    "catch2.log": [("warp size", "REQUIRE( 8 * 8 == 32 )", "warp.cpp:3")],
    "rustc.log": [(None, "error[E0308]: mismatched types", "src/lib.rs:1")],
    "cargo_test.log": [("size", "assertion `left == right` failed", "src/lib.rs:3")],
    "javac.log": [(None, "cannot find symbol", "Warp.java:1")],
    "maven.log": [("gpu.WarpTest.launch", "IllegalStateException: no device", "WarpTest.java:5")],
    "gradle.log": [
        ("gpu.WarpTest.launch", "IllegalStateException: no device", "WarpTest.java:5"),
        ("gpu.WarpTest.settles", "java.lang.AssertionError", "WarpTest.java:7"),
    ],
    "go_test.log": [("TestSize/wide", "got 64, want 32", "warp_test.go:6")],
    "go_panic.log": [("TestLanes", "index out of range", "warp_test.go:5")],
    "go_build.log": [(None, "undefined: lanes", "warp_test.go:2")],
    "jest.log": [("warp › has 32 lanes", "expect(received).toBe(expected)", "warp.test.js:1")],
    "vitest.log": [
        ("warp.test.js > warp > has 32 lanes", "expected 64 to be 32", "warp.test.js:1")
    ],
    "mocha.log": [("warp has 32 lanes", "64 == 32", "warp.test.js:1")],
    "node_test.log": [("has 32 lanes", "64 == 32", None)],
    "npm.log": [(None, "Cannot find module 'missing-kernels'", "build.js:1")],
    "tsc.log": [(None, "error TS2322", "warp.ts:1")],
    "eslint.log": [(None, "'lanes' is not defined", "warp.js:1")],
    "shell.log": [(None, "nvidia-smy: command not found", None)],
    "shellcheck.log": [(None, "SC2086", None)],
    "sphinx.log": [(None, "unknown document: 'lanes'", "index.rst:4")],
    "rpmbuild.log": [(None, "error: File not found", None)],
}


def diagnosis_of(name):
    with (SAMPLES / name).open("rb") as sample:
        return diagnose_log(sample)


@pytest.mark.parametrize(
    "name", sorted(path.name for path in SAMPLES.iterdir() if path.suffix != ".sh")
)
def test_a_tool_is_read(name):
    failures = [failure for finding in diagnosis_of(name).findings for failure in finding.failures]

    assert [failure.test for failure in failures] == [test for test, _, _ in EXPECTED[name]]
    for failure, (_, headline, place) in zip(failures, EXPECTED[name], strict=True):
        assert headline in failure.headline
        assert failure.headline in " ".join(map(str.strip, failure.evidence))
        assert not place or any(f"{f.file}:{f.line}".endswith(place) for f in failure.frames)
        if name.endswith(".log"):
            line = (SAMPLES / name).read_bytes().split(b"\n")[failure.line - 1]
            assert headline.encode() in line


@pytest.mark.parametrize(
    ("name", "test"),
    [
        ("pytest_rerun.log", "test_retry.py::test_settles"),
        ("ctest.log", "settles"),
        ("maven.log", "gpu.WarpTest.settles"),
    ],
)
def test_a_test_that_passes_on_a_retry_is_flaky(name, test):
    assert diagnosis_of(name).flaky_tests == (test,)


def test_the_variables_of_the_harness_are_kept_for_a_rerun():
    [finding] = diagnosis_of("torch_harness.log").findings

    assert finding.failures[0].environment == (("PYTORCH_TEST_WITH_SLOW", "1"),)


@cache
def every_log():
    texts = [file.read_text() for file in SAMPLES.glob("*.log")]
    texts += SAMPLES.with_name("written.txt").read_text().replace("»", "").split("\n@@ ")
    return list(map(Log.of_text, texts))


@pytest.mark.parametrize("name", [*TEST_RUNNERS, *TOOLS])
def test_a_reader_is_loaded_for_every_log_in_which_it_finds_something(name):
    reader = reader_named(name)
    read = [log for log in every_log() if any(reader(log))]
    assert read
    assert all(reader in readers_for(log, TEST_RUNNERS, TOOLS) for log in read)
