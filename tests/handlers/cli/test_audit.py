"""`sheriff audit` on real repositories. Each audit costs two processes, so it checks much."""

import json
import sys
from textwrap import dedent

import pytest
from click.testing import CliRunner

from bot.errors import BadInput
from handlers.cli.audit import audit
from tests.confirm.projects import Project

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(before, after, *options):
        project = Project(tmp_path / "my project")
        base, head = project.commit(before), project.commit(after)
        arguments = ["--repo", str(project.folder), "--base", base, "--head", head, *options]
        done = CliRunner().invoke(audit, arguments, standalone_mode=False, catch_exceptions=False)
        return done.return_value, json.loads(done.stdout) if "--json" in options else done.stdout

    return run


def functions(*names, body="pass"):
    return "".join(f"def test_{name}():\n    {body}\n" for name in names)


def test_the_ways_in_which_pytest_loses_a_test(run):
    marked = """
        import pytest, unittest
        {skip}
        def test_fails(tmp_path): assert tmp_path.name == "x", "wrong folder"
        {condition}
        def test_passes(): pass
        {slow}
        def test_slow(): pass
        def test_body(): {body}
        @pytest.mark.skipif(False, reason="never")
        @pytest.mark.parametrize("n", {cases})
        def test_cases(n): pass
        class TestOld(unittest.TestCase):
            {old}
            def test_fails(self): self.assertEqual(1, 2)
    """
    plain = dict.fromkeys(["skip", "condition", "slow", "old"], "") | {"body": "pass", "cases": [1]}
    changed = {
        "skip": "@pytest.mark.skip(reason='later')",
        "condition": "@pytest.mark.skipif('sys.maxsize > 1')",
        "slow": "@pytest.mark.slow",
        "old": "@unittest.skip('later')",
        "body": "pytest.skip('later')",
        "cases": [2, 3],
    }
    before = {
        "pytest.ini": "[pytest]\naddopts = -x -m 'not slow'\ntestpaths = tests\nmarkers = slow",
        "lab.py": "OPS = ['add', 'mul']",
        "tests/test_generated.py": "import lab\nfor op in lab.OPS: globals()[f'test_{op}'] = lambda: 0",
        "tests/test_marked.py": marked.format(**plain),
        "tests/test_module.py": functions("module"),
        "tests/a/test_same.py": functions("ignored"),
        "tests/b/test_same.py": functions("hidden") + functions("old_name", body="print(1)"),
        "tests/c/test_same.py": functions("kept"),
    }
    after = {
        "lab.py": "OPS = ['add']",
        "tests/conftest.py": "collect_ignore = ['a/test_same.py']",
        "tests/test_marked.py": marked.format(**changed),
        "tests/test_module.py": "import pytest\npytest.importorskip('absent')\n",
        "tests/b/test_same.py": functions("hidden", "hidden") + functions("new", body="print(1)"),
    }
    status, found = run(before, after, "--json")
    assert (status, found["summary"]) == (1, "1 hidden test, 2 tests gone, 6 tests newly skipped")
    assert found["shadowed"] == ["tests/b/test_same.py::test_hidden"]
    assert found["removed"] == [
        "tests/a/test_same.py::test_ignored",
        "tests/test_generated.py::test_mul",
    ]
    assert [each.partition("::")[2] for each in found["newly_skipped"]] == [
        *("TestOld::test_fails", "test_body", "test_fails", "test_passes", "test_slow"),
        "test_module",
    ]
    assert found["hidden_failures"] == {
        "tests/test_marked.py::TestOld::test_fails": "AssertionError: 1 != 2",
        "tests/test_marked.py::test_fails": "AssertionError: wrong folder",
    }


def test_files_that_do_not_import_are_named_and_the_rest_are_still_checked(run):
    before = {f"{name}.py": functions("x", "y") for name in ("test_a", "test_b", "test_c")}
    after = {
        "test_a.py": "import os; os._exit(3)",
        "test_b.py": "import absent",
        "test_c.py": functions("x"),
        "sub/conftest.py": "1 / 0",
        "sub/test_d.py": functions("z"),
    }
    assert run(before, after) == (
        1,
        dedent("""\
        3 files failing to import, 1 test gone

        No longer imports:
          sub/test_d.py  ZeroDivisionError: division by zero
          test_a.py  The test process exited with status 3
          test_b.py  ModuleNotFoundError: No module named 'absent'

        No longer collected:
          test_c.py::test_y

        Device            Tests             Skipped
        cpu               6 -> 1            0 -> 0

        Not seen: tests generated only where there is a GPU, and skips decided at run time.
        """),
    )


@pytest.fixture
def bare_python(tmp_path):
    """One with neither pytest nor torch."""
    script = tmp_path / "python"
    script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    script.chmod(0o755)
    return str(script)


def test_a_renamed_class_in_a_project_with_only_unittest(run, bare_python):
    text = "import unittest\nclass {}(unittest.TestCase):\n    def test_x(self): pass"
    before, after = ({"tests.py": text.format(name)} for name in ("Old", "New"))
    status, found = run(before, after, "--json", "--python", bare_python)
    assert (status, found["summary"]) == (0, "No test is lost in 1 affected file")
    assert (found["counts"][0]["before"], found["counts"][0]["after"]) == (1, 1)


def test_a_torch_that_has_changed_shape_is_a_problem(run, bare_python):
    torch = {"torch/__init__.py": "", "torch/testing/_internal/common_device_type.py": ""}
    test = {"test_a.py": "import torch.testing._internal.common_device_type"}
    status, found = run(torch, test, "--json", "--python", bare_python)
    assert (status, found["summary"]) == (1, "1 file not checked")
    assert "common_device_type has changed shape" in found["unchecked"][0]["reason"]


def test_collisions_on_every_simulated_device(run):
    pytest.importorskip("expecttest")
    text = """\
        import torch, unittest, torch.testing._internal.common_device_type as types
        from torch.testing._internal.common_device_type import dtypes, instantiate_device_type_tests
        from torch.testing._internal.common_utils import TestCase, parametrize
        class TestOps(TestCase):
            def test_add(self): pass
            def test_add_cuda(self): pass
            def test_add_mps(self): pass
            @dtypes(torch.half, torch.float)
            def test_mul(self, device=None, dtype=None): pass
            def test_mul_xpu_float16(self): pass
            def test_cases(self): pass
        class TestOld(TestCase):
            def test_sum(self, device): self.fail(device)
            def test_max(self, device): pass
        instantiate_device_type_tests(TestOld, globals())
    """
    after = (
        dedent(text)
        .replace("def test_cases(self)", "@parametrize('n', [1, 2])\n    def test_cases(self, n)")
        .replace("def test_sum", "@unittest.skip('later')\n    def test_sum")
        .replace("def test_max", "@types.expectedFailureCUDA\n    def test_max")
    )
    after += "instantiate_device_type_tests(TestOps, globals(), allow_xpu=True, allow_mps=True)"
    status, found = run({"test_ops.py": text}, {"test_ops.py": after}, "--json")
    assert [(each["name"], each["device"], *each["sites"]) for each in found["collisions"]] == [
        ("test_add_cuda", "cuda", "test_ops.py:5", "test_ops.py:6"),
        ("test_add_mps", "mps", "test_ops.py:5", "test_ops.py:7"),
        ("test_mul_xpu_float16", "xpu", "test_ops.py:9", "test_ops.py:10"),
    ]
    assert (status, found["removed"], found["unchecked"]) == (1, [], [])
    assert found["newly_skipped"] == [
        "test_ops.py::TestOldCPU::test_sum_cpu",
        "test_ops.py::TestOldCUDA::test_sum_cuda",
    ]
    assert found["newly_expected_to_fail"] == ["test_ops.py::TestOldCUDA::test_max_cuda"]
    assert found["hidden_failures"] == {found["newly_skipped"][0]: "AssertionError: cpu"}


def test_the_ways_in_which_a_gpu_loses_a_test(run):
    text = dedent("""
        import pytest
        from torch.testing._internal.common_device_type import *
        from torch.testing._internal.common_utils import TestCase
        class TestOps(TestCase):
            {}
            def test_a(self, device): pass
            {}
            def test_b(self, device): pass
            {}
            def test_kept(self, device): pass
        instantiate_device_type_tests(TestOps, globals())
        class TestMore(TestCase):
            def test_c(self, device): pass
        {}
        {}
        @pytest.mark.skipif(True, reason="needs a GPU")
        def test_d(): pass
    """)
    before = text.format("", "", "", "instantiate_device_type_tests(TestMore, globals())", "")
    marks = "@onlyCPU", "@skipCUDAIf(True, 'x')", "@skipCUDAIf(False, 'x')", "", "@pytest.mark.skip"
    _, found = run(
        {"test_a.py": before}, {"test_a.py": text.format(*marks)}, "--json", "--devices", "cuda"
    )
    assert sorted(each.rpartition("::")[2] for each in found["newly_skipped"]) == [
        "test_a_cuda",
        "test_b_cuda",
        "test_c",
        "test_d",
    ]


def test_a_collision_of_two_tests_from_one_factory(run):
    pytest.importorskip("expecttest")
    text = """\
        from torch.testing._internal.common_device_type import instantiate_device_type_tests
        from torch.testing._internal.common_utils import TestCase
        class TestOps(TestCase): pass
        def check(op):
            def test(self): pass
            return test
        def add_tests(op):
            setattr(TestOps, f"test_{op}", check(op))
            setattr(TestOps, "test_{}_cuda".format(op), check(op))
        add_tests("relu")
    """
    after = dedent(text) + "instantiate_device_type_tests(TestOps, globals())"
    _, found = run({"test_ops.py": text}, {"test_ops.py": after}, "--json")
    assert [(each["generator"], *each["sites"]) for each in found["collisions"]] == [
        ("add_tests", "test_ops.py:8", "test_ops.py:9")
    ]


def test_a_change_that_affects_no_test(run):
    assert run({"test_a.py": ""}, {"README": ""}) == (0, "The change affects no Python test file\n")


@pytest.mark.parametrize(
    ("option", "message"),
    [("--devices=CUDA, tpu", "Can't simulate 'tpu'"), ("--python=/absent", "no Python at /absent")],
)
def test_bad_input(run, option, message):
    with pytest.raises(BadInput, match=message):
        run({}, {}, option)


def test_a_set_up_that_skips_loses_tests_and_a_script_outside_testpaths_is_no_problem(run):
    case = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
    before = {
        "pytest.ini": "[pytest]\ntestpaths = tests",
        "tests/test_case.py": case,
        "tests/test_plain.py": functions("b"),
    }
    after = {
        "tests/test_case.py": case + "    def setUp(self): self.skipTest('later')\n",
        "tests/test_plain.py": "import pytest\n" + functions("b", body="pytest.xfail('later')"),
        "examples/test_server.py": "import absent\n",
    }
    assert (
        run(before, after, "--json")[1]["summary"] == "2 tests newly skipped, 1 file not compared"
    )


def test_expected_failures_and_files_that_cannot_be_collected(run):
    marked = """
        import pytest, unittest
        {0}pytest.mark.xfail(reason="later")
        def test_marked(): pass
        {0}pytest.mark.xfail(False, reason="never")
        def test_condition(): pass
        @pytest.mark.parametrize("n", [1, pytest.param(2, marks={1})])
        def test_cases(n): pass
        class TestOld(unittest.TestCase):
            {0}unittest.expectedFailure
            def test_old(self): pass
    """
    before = {
        "conftest.py": "collect_ignore = ['test_ignored.py']",
        "test_marked.py": marked.format("#", "()"),
        "test_ignored.py": functions("a", "b"),
        "test_gpu.py": "import pytest\npytest.importorskip('absent')\n" + functions("c", "d"),
        "test_extra.py": "import absent\n" + functions("e", "f"),
    }
    after = {name: before[name].rpartition("def ")[0] for name in list(before)[2:]}
    after["test_marked.py"] = marked.format("@", "pytest.mark.xfail")
    status, found = run(before, after, "--json")
    assert (status, found["summary"]) == (
        1,
        "3 tests gone, 3 tests newly expected to fail, 2 files not compared",
    )
    assert found["removed"] == [
        *("test_extra.py::test_f", "test_gpu.py::test_d", "test_ignored.py::test_b")
    ]
    assert [each.partition("::")[2] for each in found["newly_expected_to_fail"]] == [
        *("TestOld::test_old", "test_cases[2]", "test_marked")
    ]
