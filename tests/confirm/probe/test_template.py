import shutil

import pytest

CMAKE = """
    cmake_minimum_required(VERSION 3.16)
    project(lab NONE)
    enable_testing()
    add_test(NAME sum.ok COMMAND true)
    add_test(NAME sum_ok COMMAND false)
    add_test(NAME off COMMAND true)
    set_tests_properties(off PROPERTIES DISABLED TRUE)
"""
RUST = """
    #[test] fn good() {}
    #[test] fn good_not() { panic!("tiles differ") }
    #[test] #[ignore] fn off() {}
"""


@pytest.mark.skipif(not shutil.which("ctest"), reason="needs CMake")
def test_ctest(project):
    project.commit({"CMakeLists.txt": CMAKE})
    statuses = project.statuses(
        "sum.ok", "sum_ok", "off", "sum", framework="ctest", setup="cmake ."
    )
    assert statuses == ["passed", "failed", "skipped", "absent"]


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs Rust")
def test_cargo(project):
    manifest = '[package]\nname = "lab"\nversion = "0.1.0"\nedition = "2021"'
    project.commit({"Cargo.toml": manifest, "src/main.rs": RUST + "fn main() {}"})
    results = project.observe("good", "good_not", "off", "goo", framework="cargo").results
    assert [result.status for result in results] == ["passed", "failed", "skipped", "absent"]
    assert results[1].headline == "tiles differ"


def test_a_name_stays_one_argument_and_silence_is_no_pass(project):
    project.commit({"check.sh": """case "$#:$1" in '1:a b; $(c)') echo ran;; esac"""})
    settings = {"framework": None, "command": "sh check.sh $test", "passed": "^ran$"}
    assert project.statuses("a b; $(c)", "other", **settings) == ["passed", "unfinished"]


def test_a_missing_tool_is_not_a_failing_test(project):
    project.commit({})
    observation = project.observe("A.b", framework="gtest", command="build/tests $test")
    assert observation.problem == "Can't start build/tests: No such file or directory"


@pytest.mark.parametrize(
    ("framework", "outputs"),
    [
        ("gtest", ["[       OK ] A.b", "[ RUN      ] A.b", "[  SKIPPED ] A.b", "[====] 0 tests from 0 test suites ran."]),
        ("maven", [*(f"Tests run: 1, Failures: {f}, Errors: 0, Skipped: {s}" for f, s in ("00", "10", "01")), "BUILD SUCCESS"]),
    ],
)  # fmt: skip
def test_what_slower_tools_print(project, framework, outputs):
    project.commit(
        {"broken": "error: no compiler", **{str(n): text for n, text in enumerate(outputs)}}
    )
    project.commit({"tool": 'cat "$1"; case "$1" in 1|broken) exit 1;; esac'})
    statuses = project.statuses(*"0123", "broken", framework=framework, command="sh tool $test")
    assert statuses == ["passed", "failed", "skipped", "absent", "uncollected"]
