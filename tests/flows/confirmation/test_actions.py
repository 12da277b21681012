"""The `actions` back end. The local GitHub really runs the workflow's steps."""

import re
import subprocess
import time

import pytest

from bot.confirm.actions.parcel import workflow_text
from bot.github import actions, dispatch
from tests.fake_github.actions.runner import Runner
from tests.flows.confirmation.lab import BAD, UNDIAGNOSED, Lab, in_actions

pytestmark = pytest.mark.slow

PATH = ".github/workflows/sheriff.yml"


@pytest.fixture
def lab(sheriff):
    return Lab(sheriff, in_actions())


def sent(lab, id="first", pull=None):
    lab.start(id, pull)
    lab.sheriff.settle()
    return lab.dispatched[-1]


def test_ci_s_build_is_reused_and_only_the_other_commit_is_built(sheriff, tmp_path):
    record = (
        f'echo "$SHERIFF_COMMIT" $(cat dist/wheel) >> {tmp_path}/set-ups; env >> {tmp_path}/env'
    )
    settings = f"container: ci:1, artifact: wheel, install: '{record}', setup: 'mkdir dist; echo built > dist/wheel; {record}'"
    lab = Lab(sheriff, in_actions(settings), UNDIAGNOSED)
    lab.repo.add_run(lab.bad).add_artifact("wheel", {"dist/wheel": "reused"})
    lab.repo.add_run(lab.good, event="pull_request_target").add_artifact(
        "wheel", {"dist/wheel": "foreign"}
    )
    run = sent(lab)
    sheriff.github.drop_webhooks("workflow_run", "completed", times=1)
    run.execute()
    sheriff.let_time_pass()
    assert (run.branch, run.inputs["container"], run.jobs[0].labels) == (
        "sheriff-runs",
        "ci:1",
        ["self-hosted", "lab"],
    )
    assert (tmp_path / "set-ups").read_text() == f"{lab.bad} reused\n{lab.good} built\n"
    seen = (tmp_path / "env").read_text()
    assert not re.search(r"(?m)^GITHUB_\w+=(?!.*set-up)", seen)  # but our own two files
    assert not any(token in seen for token in sheriff.github.tokens.issued())
    assert lab.read().confirmation.culprit == lab.bad
    assert [each.run.purpose for each in lab.runs()] == ["device", *["compare"] * 8, "reproduce"]


def test_the_comment_follows_the_jobs_steps(sheriff, lab):
    run = sent(lab)
    link = f"[See the run]({run.html_url})."
    assert (
        lab.progress()
        == f"**Queued** for the runner `fleet`. Sheriff waits for it until TIME. {link}"
    )
    run.jobs[0].start("runner-1")
    run.start()
    sheriff.settle()
    assert lab.read().state == "building"
    run.jobs[0].steps = [
        {"name": "Build", "number": 1, "status": "completed", "conclusion": "success"}
    ]
    sheriff.let_time_pass()
    assert (
        lab.progress()
        == f"**Running** on the runner `fleet`. The result will be here by TIME at the latest. {link}"
    )
    lab.edit(deadline=time.time())
    sheriff.let_time_pass()
    assert "began, but did not finish by the deadline" in lab.progress()
    assert run.conclusion == "cancelled"


def test_a_dispatch_whose_answer_was_lost_is_not_repeated(sheriff, lab, monkeypatch):
    monkeypatch.setattr(sheriff.github, "returns_run_details", False)
    sheriff.github.fail("POST", f"{lab.repo.full_name}/.*/dispatches", 502, after_write=True)
    sheriff.github.drop_webhooks("workflow_run", "requested", times=1)
    run = sent(lab)
    sheriff.let_time_pass()
    assert lab.dispatched == [run]
    assert lab.read().run_id == run.id


def test_a_worker_that_dies_just_after_the_dispatch_does_not_repeat_it(sheriff, lab, monkeypatch):
    def send_and_die(*arguments, send=dispatch.send):
        send(*arguments)
        raise OSError("as if the worker had been killed")

    monkeypatch.setattr(dispatch, "send", send_and_die)
    run = sent(lab)
    assert lab.dispatched == [run]
    assert lab.read().run_id == run.id
    assert len(sheriff.faults) == 1
    sheriff.faults.clear()


def test_a_lost_dispatch_is_sent_again_once_its_run_is_overdue(sheriff, lab):
    sheriff.github.fail("POST", f"{lab.repo.full_name}/.*/dispatches", 502)
    lab.start()
    sheriff.let_time_pass()
    assert lab.dispatched == []
    lab.edit(dispatched_at=time.time() - 601)
    sheriff.let_time_pass()
    assert [run.id for run in lab.dispatched] == [lab.read().run_id]


def test_a_dispatch_that_github_took_is_never_sent_again(sheriff):
    untitled = workflow_text().replace("run-name: ", "run-name: Our own ")
    lab = Lab(sheriff, in_actions(), files={PATH: untitled})
    run = sent(lab)
    lab.edit(dispatched_at=time.time() - 601)
    sheriff.let_time_pass()
    assert lab.dispatched == [run]
    assert lab.progress().startswith("**No result.** GitHub took Sheriff's dispatch, but shows no")


def test_a_dispatch_that_met_the_rate_limit_is_sent_later(sheriff, lab):
    sheriff.github.fail("POST", f"{lab.repo.full_name}/.*/dispatches", 429)
    lab.start()
    sheriff.let_time_pass()
    assert len(lab.dispatched) == 1


def test_a_run_that_never_starts_is_cancelled_at_the_deadline(sheriff, lab):
    run = sent(lab)
    lab.edit(deadline=time.time())
    sheriff.let_time_pass()
    assert run.conclusion == "cancelled"
    assert lab.progress() == (
        "**No result.** No runner took the job within 120 minutes. Check that one with the labels "
        f"`self-hosted`, `lab` is online and free, and ask again. [See the run]({run.html_url})."
    )


def test_pull_requests_wait_for_a_slot_and_a_push_frees_it(sheriff):
    lab = Lab(sheriff, in_actions("at_once: 1"), broken=False)
    pull = lab.propose()
    lab.repo.commit("other", BAD)
    outdated = sent(lab, "outdated", pull)
    sent(lab, "other", lab.repo.open_pull("Another", "other"))
    trunk = sent(lab, "trunk")
    assert lab.dispatched == [outdated, trunk]
    assert lab.read("trunk").run_id == trunk.id
    pull.push({"b": "b"})
    sheriff.settle()
    assert (lab.read("outdated").state, outdated.conclusion) == ("cancelled", "cancelled")
    assert lab.read("other").run_id == lab.dispatched[2].id


def test_a_run_without_a_sound_report_gives_no_verdict(sheriff):
    endings = {
        "The workflow failed in its step `Fetch`, which says nothing about the tests.": ("failure", None),
        "The run left no report. That blames nobody and clears nobody.": ("success", None),
        "The probe's report is malformed": ("success", '{"verdict": "fixed"}\n'),
    }  # fmt: skip
    lab = Lab(sheriff, in_actions("at_once: 3"))
    for number in range(len(endings)):
        lab.start(str(number))
    sheriff.settle()
    for number, (conclusion, text) in enumerate(endings.values()):
        (run,) = [run for run in lab.dispatched if run.id == lab.read(str(number)).run_id]
        run.jobs[0].start("runner-1")
        run.jobs[0].finish(conclusion, steps=[("Fetch", conclusion)])
        if text:
            run.add_artifact("sheriff-report", {"report.jsonl": text})
        run.complete()
    sheriff.settle()
    for number, reason in enumerate(endings):
        assert lab.progress(str(number)).startswith(f"**No result.** {reason}")


def test_a_mistake_in_the_set_up_is_named(sheriff):
    mistakes = {
        "workflow: gpu.yml": "The default branch has no `gpu.yml`. Commit what `sheriff workflow` prints as `.github/workflows/gpu.yml`, and ask again.",
        "ref: absent": "There is no branch `absent`. Create it from the default one, and ask again.",
        "ref: main": f"On `main`, tests could write caches that every branch restores. Add `cache-mode: none` to `{PATH}`, or give the runner `r2` another `ref`.",
    }
    runners = (
        f"{{name: r{n}, backend: actions, labels: lab, {m}}}" for n, m in enumerate(mistakes)
    )
    lab = Lab(sheriff, f"runners: [{', '.join(runners)}]")
    for number, mistake in enumerate(mistakes):
        lab.start(mistake, runner=number)
    sheriff.settle()
    assert {m: lab.progress(m).removeprefix("**No result.** ") for m in mistakes} == mistakes
    assert lab.dispatched == []


def test_a_workflow_of_another_name_with_no_cache_may_run_on_the_default_branch(sheriff):
    files = {".github/workflows/gpu.yml": workflow_text() + "cache-mode: none\n"}
    lab = Lab(sheriff, in_actions("ref: main, workflow: gpu.yml"), files=files)
    assert sent(lab).branch == "main"
    assert actions.runs_of(sheriff.context(lab.repo).github, lab.repo.branches["main"]) == []


def test_what_a_container_left_on_a_lasting_runner_is_cleared_first_and_last(
    lab, tmp_path, monkeypatch
):
    set_up = Runner._set_up

    def keep_the_folder(runner, home):
        set_up(runner, home)
        runner._contexts["runner"]["temp"] = runner._variables["RUNNER_TEMP"] = str(tmp_path)

    monkeypatch.setattr(Runner, "_set_up", keep_the_folder)
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "sheriff/clone.git"], check=True)
    (tmp_path / "sheriff/clone.git/config").write_text("[remote 'origin'")
    lab.start(narrow="yes")
    lab.sheriff.settle()
    lab.dispatched[-1].execute()
    lab.sheriff.let_time_pass()
    assert [str(each) for each in lab.read().confirmation.lines] == ["scale.py:2"]
    assert list(tmp_path.iterdir()) == []
