import pytest

from bot.diagnosis.diagnose import diagnose_text
from bot.logs.frames import without_machine_path
from tests.logs.test_readers import SAMPLES


def told(text):
    return [(each.headline, each.tests) for each in diagnose_text(text).findings]


@pytest.mark.parametrize("name", ["unittest.log", "pytest_long.log", "traceback.log", "gtest.log"])
@pytest.mark.parametrize(
    "prefix",
    [
        "Mar 04 09:{:02}:10 ",
        "[pod/trainer-7/main] ",
        "node{} | ",
        "[2026-01-05 10:00:{:02}] ",
        " 3: ",
    ],
)
def test_a_log_reads_the_same_behind_a_prefix_that_no_pattern_knows(name, prefix):
    text = (SAMPLES / name).read_text()
    lines = (prefix.format(number % 60) + line for number, line in enumerate(text.splitlines()))
    assert told("\n".join(lines)) == told(text) != []


@pytest.mark.parametrize("prefix", ["3: ", "gpu-node-04: ", "[10:00:00] :\t [Step 2/3] "])
def test_a_label_on_every_line_is_learned_without_a_traceback(prefix):
    text = (SAMPLES / "cargo_test.log").read_text()
    assert told("\n".join(prefix + line for line in text.splitlines())) == told(text) != []


def test_text_that_ran_into_a_traceback_is_no_prefix():
    log = 'step 1 ok\nstep 2 Traceback (most recent call last):\n  File "a.py", line 1, in f\nKeyError: 1'
    assert "step 2 Traceback" in "".join(diagnose_text(log).findings[0].failures[0].context)


def test_doubled_lines_read_the_same_with_windows_line_ends():
    text = (SAMPLES / "cmake.log").read_text().replace("\n", "\n\n")
    assert told(text.replace("\n", "\r\n")) == told(text)


def test_the_error_that_a_rust_panic_quotes_is_shown_beneath_it():
    quoted = r"the compiler failed\nstatus: 1\na\nb\nc\nd\n\nerror: sm_86: unsupported type\n"
    log = f"thread 'main' panicked at a.rs:1:1:\ncalled `Result::unwrap()` on an `Err` value: \"{quoted}\""
    evidence = diagnose_text(log).findings[0].evidence
    assert "error: sm_86: unsupported type" in evidence


@pytest.mark.parametrize(
    ("test", "shown"),
    [
        ("/home/runner/work/lab/lab/pkg/test_a.py::test_x", "pkg/test_a.py::test_x"),
        ("/var/lib/jenkins/workspace/test/test_nn.py", "test/test_nn.py"),
        ("/opt/ci/42/tests/unit/test_a.py::test_x[/a/b]", "tests/unit/test_a.py::test_x[/a/b]"),
        (r"D:\a\lab\lab\test_a.py", "test_a.py"),
        ("//lab:scan_test", "//lab:scan_test"),
        ("/api/users returns a list", "/api/users returns a list"),
    ],
)
def test_a_tests_id_holds_no_path_of_the_machine(test, shown):
    assert without_machine_path(test) == shown
