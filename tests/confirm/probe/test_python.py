import os
from pathlib import Path

import pytest

from tests.confirm.projects import CHECK, RIGHT, TEST, WRONG

BOTH = pytest.mark.parametrize("framework", ["pytest", "unittest"])
ASSORTED = """
    import ctypes, os, unittest

    class T(unittest.TestCase):
        def test_a_passes(self): print("FAILED, it says")
        def test_b_fails(self): raise ValueError("no good")
        def test_c_segfaults(self): ctypes.string_at(0)
        def test_d_exits(self): os._exit(0)
        @unittest.skip("needs CUDA")
        def test_e_skipped(self): pass
        @unittest.expectedFailure
        def test_f_expected(self): raise ValueError
        def test_g_subtest(self):
            for n in (1, 0, 1):
                with self.subTest(n): self.assertTrue(n)
        def test_not_asked_for(self): os.abort()

    class Unready(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise OSError("no fixture")
        def test_h(self): pass
"""


@BOTH
def test_every_outcome_in_one_run(project, framework):
    project.commit({"tests/test_all.py": ASSORTED, "tests/test_broken.py": "import nothing_such"})
    expected = {
        "test_all.py::test_a_passes": ("passed", ""),
        "test_all.py::test_b_fails": ("failed", "ValueError: no good"),
        "test_all.py::test_c_segfaults": ("crashed", "Fatal Python error: Segmentation fault"),
        "test_all.py::test_d_exits": ("crashed", "The test process exited with status 0"),
        "test_all.py::test_e_skipped": ("skipped", "needs CUDA"),
        "test_all.py::test_f_expected": ("skipped", "expected to fail"),
        "test_all.py::test_g_subtest": ("failed", "AssertionError: 0 is not true"),
        "test_all.py::test_h": ("failed", "OSError: no fixture"),
        "test_broken.py::test_x": (
            "uncollected",
            "ModuleNotFoundError: No module named 'nothing_such'",
        ),
    }
    *results, no_test, no_file = project.observe(
        *expected, "test_all.py::test_z", "gone.py", framework=framework
    ).results
    assert {result.test: (result.status, result.headline) for result in results} == expected
    assert no_test.status == no_file.status == "absent"


def test_a_hang_names_its_test_and_leaves_no_process(project, tmp_path):
    source = f"""
        import os, signal, time, unittest

        class T(unittest.TestCase):
            def test_a(self): pass
            def test_b(self):
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                if not os.fork():
                    os.setsid()
                    if os.fork(): os._exit(0)
                open({str(tmp_path)!r} + f"/{{os.getpid()}}.pid", "w")
                time.sleep(60)
            def test_c(self): pass
    """
    project.commit({"test_hang.py": source})
    file, later = project.observe("test_hang.py", "test_hang.py::test_c", timeout_seconds=2).results
    assert (file.status, file.ids, later.status) == (
        "hung",
        ("test_hang.py::T::test_b",),
        "unfinished",
    )
    assert "in test_b" in file.output
    pids = [int(note.stem) for note in tmp_path.glob("*.pid")]
    assert len(pids) == 2
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


@BOTH
def test_a_device_fault_does_not_spoil_the_next_test(project, framework):
    source = """
        import unittest
        class T(unittest.TestCase):
            def use_the_gpu(self):
                if hasattr(T, "fault"): raise RuntimeError("CUDA error: " + T.fault)
            def test_a(self): T.fault = "device-side assert triggered"; self.use_the_gpu()
            def test_b(self): self.use_the_gpu()
    """
    project.commit({"test_x.py": source})
    statuses = project.statuses("test_x.py::test_a", "test_x.py::test_b", framework=framework)
    assert statuses == ["failed", "passed"]


def test_a_crash_while_importing_does_not_make_other_tests_absent(project):
    project.commit({"test_a.py": "import os; os.abort()", "test_lab.py": CHECK, "lab.py": RIGHT})
    assert project.statuses("test_a.py", TEST) == ["uncollected", "unfinished"]


def test_a_broken_conftest_is_the_commits_failure_and_a_missing_plugin_is_not(project):
    project.commit({"conftest.py": "raise KeyError('x')", "test_lab.py": CHECK})
    assert project.statuses(TEST, framework="pytest") == ["uncollected"]
    project.commit({"conftest.py": "", "pytest.ini": "[pytest]\naddopts = --no-such-option"})
    assert "--no-such-option" in project.observe(TEST, framework="pytest").problem


def test_the_projects_options_cannot_hide_a_failure(project):
    source = """
        tries = []
        def test_a(): assert False
        def test_b(): tries.append(1); assert len(tries) > 1
        def test_c(): pass
    """
    options = "[pytest]\naddopts = -p xdist -p rerunfailures -n 2 -x --reruns 3 -k 'not test_c'"
    project.commit({"sub/pytest.ini": options, "sub/test_x.py": source})
    names = [f"sub/test_x.py::test_{letter}" for letter in "abc"]
    assert project.statuses(*names, framework="pytest") == ["failed", "failed", "skipped"]


def test_scopes(project):
    source = """
        import unittest
        class T(unittest.TestCase):
            def test_a(self): T.spoilt = True
            def test_b(self): assert not hasattr(T, "spoilt")
    """
    project.commit({"test_x.py": source})
    assert project.statuses("test_x.py::test_b") == ["passed"]
    assert project.statuses("test_x.py::test_b", scope="file") == ["failed"]
    assert project.statuses("test_x.py", scope="import") == ["passed"]


@pytest.mark.parametrize("folder", ["src", "python", "packages/lab/src"])
def test_the_commit_wins_over_an_installed_copy(project, tmp_path, monkeypatch, folder):
    (tmp_path / "lab.py").write_text(RIGHT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    project.commit({f"{folder}/lab.py": WRONG, "packages/lab/setup.py": "", "test_lab.py": CHECK})
    assert project.statuses(TEST) == ["failed"]


def test_an_installed_copy_counts_only_if_it_is_the_same(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    project.commit({"lab.py": WRONG, "test/test_lab.py": CHECK})
    as_pytorch_does = {"directory": "test", "python_path": []}
    (tmp_path / "lab.py").write_text(WRONG)
    assert project.statuses(TEST, **as_pytorch_does) == ["failed"]
    (tmp_path / "lab.py").write_text(RIGHT + "  # a release")
    assert "instead of the commit's own" in project.observe(TEST, **as_pytorch_does).problem


def test_a_src_that_is_itself_a_package_stays_off_the_path(project):
    project.commit({"src/json.py": "raise SystemExit(9)", "lab.py": RIGHT, "test_lab.py": CHECK})
    assert project.statuses(TEST) == ["passed"]


def test_repeats_share_no_hash_seed_and_no_temporary_folder(project, tmp_path):
    note = f"import tempfile; print(hash('a'), tempfile.gettempdir(), file=open({str(tmp_path / 'seen')!r}, 'a'))\n"
    project.commit({"lab.py": note + RIGHT, "test_lab.py": CHECK})
    assert project.statuses(TEST) == project.statuses(TEST) == ["passed"]
    words = Path(tmp_path, "seen").read_text().split()
    assert len(set(words)) == 4
