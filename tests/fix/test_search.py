"""Whole searches, with real runs of small unittest projects."""

import subprocess

import pytest

from bot.config.model import ModelSettings
from bot.confirm.probe.model import Request
from bot.fix.proof import LocalSteps
from bot.fix.search import find_fix
from bot.language_model.client import LanguageModel
from tests.confirm.projects import runner
from tests.model_server import edit

pytestmark = pytest.mark.slow

OPS = "def scale(x):\n    return x * {}\n\n\ndef shift(x):\n    return {}\n\n\ndef negate(x):\n    return {}\n"
GOOD, BAD = OPS.format(2, "x + 1", "-x"), OPS.format(3, "1 + x", "-x")


def checks(**assertions):
    methods = (
        f"    def test_{name}(self):\n        assert {each}\n" for name, each in assertions.items()
    )
    return "import unittest\nfrom ops import *\n\nclass T(unittest.TestCase):\n" + "\n".join(
        methods
    )


SCALE = {"test_ops.py": checks(scale="scale(2) == 4")}


def search(project, base, head, *tests, server=None):
    request = Request(project.commit(base), project.commit(head), tests)
    model = server and LanguageModel(ModelSettings(url=server.url, name="stand-in"))
    steps = LocalSteps(project.repository, runner())
    return find_fix(project.repository, request, steps, model)


def patched(project, fix):
    subprocess.run(
        ["git", "apply"], cwd=project.folder, input=fix.proved.patch.encode(), check=True
    )
    return (project.folder / "ops.py").read_text()


def refusals(fix):
    return [each.outcome.refusal for each in fix.refused]


def test_each_guilty_hunk_is_undone_and_an_old_failure_is_left(project):
    tests = checks(scale="scale(2) == 4", negate="negate(1) == -1", old="shift(0) == 5")
    head = {"ops.py": OPS.format(3, "1 + x", "x"), "README": "Faster.\n"}
    fix = search(project, {"ops.py": GOOD, "test_ops.py": tests}, head)
    assert patched(project, fix) == OPS.format(2, "1 + x", "-x")
    assert fix.proved.description.startswith(
        "Undo 2 of the change's 4 hunks: `ops.py:2`, `ops.py:10`."
    )
    assert (fix.found.head.failed, fix.patched.passed) == (4, 4)
    assert fix.still_failing == ("test_ops.py::T::test_old",)


def test_a_new_test_that_fails_is_not_deleted(project):
    head = {"ops.py": OPS.format(2, "1 + x", "x * -1"), "test_ops.py": checks(new="scale(2) == 5")}
    fix = search(project, {"ops.py": GOOD} | SCALE, head)
    assert (fix.proved, fix.refused) == (None, ())
    assert fix.notes[-1].startswith("Undoing the change's code does not help")


def test_undoing_must_not_break_another_files_test(project):
    tests = checks(scale="scale(2) == 4", triple="scale(1) == 3")
    head = {"ops.py": OPS.format(3, "x + 1", "-x"), "test_more.py": tests}
    fix = search(project, {"ops.py": GOOD} | SCALE, head, "test_ops.py::T::test_scale")
    assert fix.proved is None
    assert refusals(fix)[0].startswith("With it, `test_more.py::T::test_triple` newly fails")


def test_the_model_sees_why_each_patch_was_refused(project, model_server):
    tests = {"test_ops.py": checks(scale="scale(2) == 4", zero="scale(0) == 0")}
    model_server.answers = [
        edit("test_ops.py", "    def test_scale(self):\n        assert scale(2) == 4\n", ""),
        edit("ops.py", "x * 3", "x + 2"),
        edit("ops.py", "x * 3", "x + x"),
    ]
    fix = search(project, {"ops.py": GOOD} | tests, {"ops.py": BAD}, server=model_server)
    assert (fix.proved.source, patched(project, fix)) == ("model", BAD.replace("x * 3", "x + x"))
    assert refusals(fix) == [
        "It edits `test_ops.py`, which belongs to the tests.",
        "With it, `test_ops.py::T::test_zero` newly fails: `AssertionError`.",
    ]
    first, _, last = model_server.material
    assert first["files"]["test_ops.py"]["6"] == "        assert scale(2) == 4"
    assert "+    return x * 3" in first["diff"]
    assert last["earlier"][-1] == f"Attempt 2 was refused. {refusals(fix)[1]}"


def test_a_patch_that_loses_a_generated_test_is_caught_by_the_audit(project, model_server):
    tests = (
        SCALE["test_ops.py"] + "\nfor n in SIZES:\n    setattr(T, f'test_{n}', lambda self: None)\n"
    )
    base = {"ops.py": f"{GOOD}SIZES = [1, 2]\n", "test_ops.py": tests}
    patch = edit("ops.py", "x * 3", "x + x")
    patch["edits"] += edit("ops.py", "[1, 2]", "[1]")["edits"]
    model_server.answers = [patch, "nonsense"]
    fix = search(project, base, {"ops.py": f"{BAD}SIZES = [1, 2]\n"}, server=model_server)
    assert refusals(fix) == ["The audit finds 1 test gone."]
    assert fix.proved.source == "undo"
