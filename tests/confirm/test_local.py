import os
import shutil
from collections import Counter
from contextlib import ExitStack

import pytest

from bot.confirm.gpu_lock import hold_gpus
from bot.confirm.local import confirm
from bot.confirm.probe.model import Request, Tally
from bot.confirm.request import prepare
from bot.errors import BadInput
from tests.confirm.projects import CHECK, RIGHT, TEST, WRONG, runner

pytestmark = pytest.mark.slow

SANDBOX = "bubblewrap" if shutil.which("bwrap") else "none"


def test_bisection_sets_each_commit_up_once_and_passes_one_that_does_not_build(project, tmp_path):
    base = project.commit({"lab.in": RIGHT, "test_lab.py": CHECK, "build": "cp lab.in lab.py"})
    project.commit({"build": "echo no compiler; exit 3"})
    project.commit({"build": "cp lab.in lab.py"})
    culprit, head = project.commit({"lab.in": WRONG}), project.commit({})

    request = Request(base, head, (TEST,), "AssertionError: 41 != 42", bisect=True)
    found = project.confirm(request, setup=f"echo $SHERIFF_COMMIT >> {tmp_path}/built; sh build")

    assert (found.verdict, found.culprit, found.cause) == ("regression", culprit, "assertion")
    assert (found.base, found.head, str(found.device)) == (Tally(4, 0), Tally(0, 4), "CPU")
    assert set(Counter((tmp_path / "built").read_text().split()).values()) == {1}


def test_a_head_that_does_not_build_is_inconclusive(project):
    project.break_it()
    found = project.confirm(setup="echo no compiler; exit 3")
    assert found.verdict == "inconclusive"
    assert found.reasons == ("The set-up exited with status 3: no compiler",)


def test_another_failure_than_the_logs_blames_nobody(project):
    base, head = project.break_it()
    found = project.confirm(Request(base, head, (TEST,), "RuntimeError: CUDA out of memory"))
    assert (found.verdict, found.head) == ("inconclusive", Tally())
    assert "fails in another way (AssertionError: 41 != 42)" in found.reasons[0]


def test_a_run_sees_the_set_ups_files_and_none_that_an_earlier_run_left(project):
    leaves_files = "import os\nos.stat('built')\nos.mkdir('saved')\nopen('note', 'x')\n"
    base, head = project.break_it(leaves_files + WRONG)
    request = Request(base, head, (TEST,), "AssertionError: 41 != 42", max_runs=3)
    assert project.confirm(request, setup="touch built").head == Tally(0, 2)


def test_allowed_variables_reach_the_test_and_the_reproduction(project):
    source = "import os\ndef answer(): return 42 - ('PYTORCH_TEST_WITH_SLOW' in os.environ) + ('AWS_KEY' in os.environ)"
    base, head = project.break_it(source)
    variables = {"PYTORCH_TEST_WITH_SLOW": "1 2", "AWS_KEY": "x"}
    found = project.confirm(
        Request(base, head, (TEST,), "test_lab failed!", variables), sandbox=SANDBOX
    )
    assert found.verdict == "regression"
    assert found.reproduction.startswith("PYTORCH_TEST_WITH_SLOW='1 2' ")


def test_raising_from_progress_stops_a_build_and_tidies_up(project, tmp_path, monkeypatch):
    def cancel(progress):
        if note.read_text():
            raise InterruptedError(progress.stage)

    (scratch := tmp_path / "scratch").mkdir()
    (note := tmp_path / "pid").touch()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    monkeypatch.setattr("bot.confirm.session._PULSE_SECONDS", 0.05)
    builder = runner(setup=f"echo $$ > {note}; exec sleep 3000")
    with pytest.raises(InterruptedError, match="building"):
        confirm(project.repository, Request(*project.break_it(), (TEST,)), builder, cancel)
    assert list(scratch.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(int(note.read_text()), 0)


def test_a_machine_found_to_have_no_gpu_does_not_queue_for_one(project, tmp_path, monkeypatch):
    def take_every_gpu(progress):
        assert progress.stage != "queued"
        if len(progress.observations) == 1:
            held.enter_context(hold_gpus([], on_wait=pytest.fail))

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    request = Request(*project.break_it(), (TEST,), max_runs=1)
    settings = runner(device=None, framework=None, command="false")
    with ExitStack() as held:
        assert confirm(project.repository, request, settings, take_every_gpu).head == Tally(0, 1)


def test_bisection_follows_a_merge_to_a_base_on_its_side_branch(project):
    root = project.commit({})
    project.commit({"main": ""})
    project.git("switch", "--quiet", "--create", "side", root)
    base, side = project.commit({"a": ""}), project.commit({"b": ""})
    project.git("switch", "--quiet", "main")
    project.git("merge", "--quiet", "--no-edit", "side")

    def path(start):
        return prepare(project.repository, Request(start, "main", bisect=True), runner()).commits

    first_parent, merge = project.git("rev-parse", "main^", "main").split()
    assert (path(base), path(root)) == ((side, merge), (first_parent, merge))
    with pytest.raises(BadInput, match="not an ancestor"):
        prepare(project.repository, Request("main", root, bisect=True), runner())


@pytest.mark.parametrize(
    ("held", "wanted", "waits"),
    [([0], [1], False), ([0], [1, 0], True), ([], [1], True), ([1], [], True)],
)
def test_one_run_at_a_time_per_gpu(tmp_path, monkeypatch, held, wanted, waits):
    def wait():
        calls.append("waiting")
        if len(calls) == 3:
            first.close()

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("bot.confirm.gpu_lock._SECONDS_BETWEEN_TRIES", 0)
    calls = []
    with ExitStack() as first:
        first.enter_context(hold_gpus(held, on_wait=pytest.fail))
        with hold_gpus(wanted, wait):
            assert len(calls) == 3 * waits


def test_bisection_looks_past_a_merge_of_the_base_into_the_branch(project):
    project.commit({"lab.py": RIGHT, "test_lab.py": CHECK})
    project.git("switch", "--create", "topic")
    culprit = project.commit({"lab.py": WRONG})
    project.git("switch", "main")
    project.commit({"later": ""})
    project.git("switch", "topic")
    project.git("merge", "--no-edit", "main")
    assert project.confirm(Request("main", "topic", (TEST,), bisect=True)).culprit == culprit
