"""`sheriff confirm`, from the commit to the cause."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.confirm.projects import CHECK, RIGHT, TEST, WRONG, Project
from tests.processes import BIN

pytestmark = pytest.mark.slow

UNITTEST = ("--framework", "unittest")
SIZES = 'def size(d):\n    """\n    >>> size("float64")\n    8\n    """\n    return {"float32": 4, "float64": 8}[d]\n'


@pytest.fixture
def confirm(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project = Project(tmp_path / "project")

    def run(commits, *options):
        shas = [project.commit(files) for files in commits]
        span = ["--base", shas[0], "--head", shas[-1], "--device", "cpu"]
        argv = [BIN / "sheriff", "confirm", *span, *options, "--json"]
        report = json.loads(subprocess.run(argv, cwd=project.folder, stdout=subprocess.PIPE).stdout)
        return report | {"culprit": report["culprit"] and shas.index(report["culprit"])}

    return run


def test_a_later_test_finds_the_commit_and_its_line_at_head(confirm):
    commits = [
        {"lab.py": f"# one\n\n{RIGHT}\n"},
        {"notes": "1"},
        {"lab.py": f"# two\n\n{WRONG}\n", "notes": "2"},
        {"lab.py": f"# two\n# three\n\n{WRONG}\n", "test_lab.py": CHECK},
    ]
    report = confirm(commits, *UNITTEST, "--test", TEST, "--bisect", "--keep-tests", "--narrow")
    assert (report["culprit"], report["lines"]) == (2, [{"file": "lab.py", "start": 4, "end": 4}])


def test_a_polluter_in_another_file_is_named_and_reproduces(confirm):
    first = "import unittest, lab\nclass T(unittest.TestCase):\n"
    first += "  def test_a(self): pass\n  def test_b(self): {}\n  def test_c(self): pass\n"
    base = {"lab.py": RIGHT, "test_lab.py": CHECK, "test_first.py": first.format("pass")}
    leak = {"test_first.py": first.format("lab.answer = int")}
    report = confirm([base, leak], *UNITTEST, "--test", TEST)
    assert (report["verdict"], report["polluter"]) == ("regression", "test_first.py::T::test_b")
    assert report["reproduction"].endswith("test_first.T.test_b test_lab.Lab.test_answer")


@pytest.mark.parametrize(
    ("later", "new_answer", "verdict", "culprit"),
    [
        ([], 41, "environment", None),
        ([{"notes": "1"}], 41, "environment", None),
        ([{"lab.py": WRONG}], 42, "regression", 1),
    ],
)
def test_a_moved_package_is_told_from_a_change(
    confirm, tmp_path, later, new_answer, verdict, culprit
):
    for version, answer in (("1.0", 42), ("2.0", new_answer)):
        subprocess.run(
            [sys.executable, "-m", "venv", "--without-pip", tmp_path / version], check=True
        )
        (site,) = Path(tmp_path, version).glob("lib/*/site-packages")
        (site / "numlib.py").write_text(f"def answer(): return {answer}\n")
        (site / f"Num_Lib-{version}.dist-info").mkdir()
    pythons = (
        "--base-python",
        tmp_path / "1.0/bin/python",
        "--python",
        tmp_path / "2.0/bin/python",
    )
    base = {"lab.py": "from numlib import answer", "test_lab.py": CHECK}
    report = confirm([base, *later], *UNITTEST, *pythons, "--test", TEST)
    assert (report["verdict"], report["culprit"]) == (verdict, culprit)
    assert report["packages"] == [{"name": "num-lib", "base": "1.0", "head": "2.0"}]


def test_a_doctest_with_the_jobs_options(confirm):
    commits = [{"lib.py": SIZES}, {"lib.py": SIZES.replace(": 8}", ": 4}")}]
    report = confirm(commits, "--test", "lib.py::lib.size", "--args=-W 'error::UserWarning'")
    assert (report["verdict"], report["headline"]) == ("regression", "Expected: 8 Got: 4")
    assert report["reproduction"].endswith("-W error::UserWarning lib.py::lib.size")


def test_an_id_that_means_another_case_at_the_base_is_not_compared(confirm):
    test = "import pytest\n@pytest.mark.parametrize('shape', [{}(0, 3), (1, 3)])\ndef test_it(shape):\n    assert shape[0]\n"
    commits = [{"test_a.py": test.format(first)} for first in ("", "(4, 3), ")]
    assert confirm(commits, "--test", "test_a.py::test_it[shape1]")["verdict"] == "inconclusive"


def test_a_script_that_imports_at_the_base_is_not_called_new(confirm):
    base = {"lab.py": RIGHT, "compare.py": "import lab\nassert lab.answer() == 42\n"}
    report = confirm([base, {"lab.py": WRONG}], *UNITTEST, "--test", "compare.py")
    assert report["verdict"] == "regression"
