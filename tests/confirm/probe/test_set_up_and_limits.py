import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from bot.confirm.probe.model import Request
from bot.errors import BadInput
from tests.confirm.projects import TEST

needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
FROM_THE_ENVIRONMENT = "import os\ndef answer(): return int(os.environ.get('ANSWER', 42))"


@pytest.mark.parametrize(
    "setup",
    [
        "set -o pipefail\nsource /dev/null\nexport ANSWER=42",
        "export ANSWER=42; exit 0",
        "trap 'echo done' EXIT\nexport ANSWER=42",
        "unset ANSWER",
        'echo ANSWER=42 >> "$GITHUB_ENV"',
    ],
)
def test_what_the_set_up_exports_reaches_the_tests(project, setup):
    project.break_it(FROM_THE_ENVIRONMENT)
    assert project.statuses(TEST, setup=setup, env={"ANSWER": "0"}) == ["passed"]


def test_the_tests_run_in_the_environment_that_the_set_up_activates(project):
    project.break_it("import sys\ndef answer(): return 42 * sys.prefix.endswith('/own')")
    setup = "python -m venv --without-pip own\n. own/bin/activate"
    assert project.statuses(TEST, setup=setup, python=sys.executable) == ["passed"]


def test_a_projects_handlers_folder_is_not_taken_for_sheriffs(project):
    project.break_it("from handlers.users import answer")
    project.commit({"handlers/users.py": "def answer(): return 42"})
    assert project.statuses(TEST) == ["passed"]


def test_a_killed_build_leaves_no_lock_for_the_next_run(project, tmp_path):
    baton = Path(find_spec("torch").origin).parent / "utils/file_baton.py"
    project.break_it(f"""
        import os, runpy, time

        def answer():
            os.makedirs(build := os.environ["TORCH_EXTENSIONS_DIR"] + "/ops", exist_ok=True)
            baton = runpy.run_path("{baton}")["FileBaton"](build + "/lock")
            if not baton.try_acquire():
                baton.wait()
            elif not os.path.exists(build + "/begun"):
                open(build + "/begun", "w").close()
                time.sleep(60)
            baton.release()
            return 42
    """)
    found = project.confirm(Request("HEAD~1", "HEAD", (TEST,), max_runs=8), timeout_seconds=3)
    assert (found.verdict, found.head.failed, found.head.passed) == ("inconclusive", 1, 3)


@pytest.mark.parametrize(
    ("greed", "limit"),
    [
        ("held = b'x' * 2**28", {"memory_gb": 0.1}),
        ("[subprocess.Popen(['sleep', '9']) for _ in range(30)]", {"max_processes": 20}),
    ],
)
@pytest.mark.parametrize("sandbox", ["none", pytest.param("bubblewrap", marks=needs_bubblewrap)])
def test_a_greedy_test_is_stopped_and_counts_for_nothing(project, greed, limit, sandbox):
    project.break_it(f"import subprocess, time\n{greed}\ntime.sleep(9)")
    seen = project.observe(TEST, sandbox=sandbox, **limit)
    assert f"(the runner's `{next(iter(limit))}`)" in seen.problem


def test_address_space_that_is_only_reserved_is_not_counted(project):
    reserve = "space = mmap.mmap(-1, 2**36, mmap.MAP_PRIVATE, prot=0)"
    project.break_it(f"import mmap, time\n{reserve}\ntime.sleep(0.6)\ndef answer(): return 42")
    assert project.statuses(TEST, memory_gb=0.1) == ["passed"]


@needs_bubblewrap
def test_the_sandbox_keeps_output_on_disk_and_shows_the_cpus(project):
    project.break_it("""
        import os
        def answer():
            assert os.stat("/tmp").st_dev == os.stat(".").st_dev
            assert open("/proc/self/oom_score_adj").read() == "1000\\n"
            assert os.listdir("/sys/devices/system") == ["cpu"]
            open("/dev/shm/tensor", "w").close()
            return 42
    """)
    assert project.statuses(TEST, sandbox="bubblewrap") == ["passed"]


def test_an_old_bubblewrap_is_named(project, tmp_path, monkeypatch):
    (bwrap := tmp_path / "bwrap").write_text("#!/bin/sh\necho bubblewrap 0.6.1")
    bwrap.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    project.break_it()
    with pytest.raises(BadInput, match=r"0\.8 or later, and this is 0\.6\.1"):
        project.confirm(sandbox="bubblewrap")


def test_every_mask_names_the_cards_that_are_locked(project, monkeypatch):
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "0")
    project.break_it("import os\ndef answer(): return 40 + int(os.environ['HIP_VISIBLE_DEVICES'])")
    assert project.statuses(TEST, device="rocm", gpus=[2]) == ["passed"]
