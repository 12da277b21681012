"""What a merge that ignores checks is told, with the gate off."""

import pytest

from tests.flows.diagnosis.ci import (
    CPU,
    CUDA,
    DRIVER,
    PASS,
    UNRELATED,
    failing,
    finish,
    on_base,
    on_pull,
    project,
    propose,
)
from tests.flows.gate.guarded import MERGE_BOT, ignoring
from tests.harness import STRANGER


@pytest.fixture
def repo(sheriff):
    repo = project(sheriff)
    on_base(repo)
    return repo


def test_it_is_warned_once_and_the_warning_goes_when_a_rerun_passes(sheriff, repo):
    pull = propose(repo)
    run = pull.add_run("ci")
    unknown = run.add_job(CPU, "failure", UNRELATED)
    new = finish(run, {CUDA: failing()})
    sheriff.settle()
    [diagnosis] = pull.comments
    assert sheriff.ask(pull, ignoring(new), by=STRANGER) is None

    on_dashboard = f"[tests on a GPU](https://hud.example/pr/acme/lab/1#{new.id})"
    assert sheriff.ask(pull, ignoring(on_dashboard, unknown), by=MERGE_BOT) == (
        "### This merge ignores a failure that is likely this pull request's doing\n"
        f"At {pull.head_sha[:7]}:\n\n"
        f"- [ci / test (cuda)]({new.html_url}): **Test failure**, `KeyError: 'twice'`. "
        "The base branch does not fail like this.\n\n"
        "Also ignored, and of unknown origin, so neither blamed nor cleared: "
        f"[ci / test (cpu)]({unknown.html_url}).\n\n"
        "**Next:** stop the merge and push a fix. "
        f"The [diagnosis]({diagnosis.html_url}) has the details."
    )
    assert sheriff.ask(pull, ignoring(new), by=MERGE_BOT) is None

    run.rerun()
    finish(run, {CUDA: PASS, CPU: PASS})
    sheriff.settle()
    assert sheriff.comments(pull)[1] == (
        f"### Warning withdrawn\nAt {pull.head_sha[:7]}, "
        "no check that the merge ignored is now shown to be this pull request's doing."
    )


def test_ignoring_only_what_is_excused_or_unknown_gets_no_warning(sheriff, repo):
    pull = propose(repo)
    run = pull.add_run("ci")
    others = run.add_job(CPU, "failure", UNRELATED), run.add_job("xpu", "failure", DRIVER)
    finish(run, {CUDA: failing()})
    sheriff.settle()
    assert sheriff.ask(pull, ignoring(*others), by=MERGE_BOT) is None


def test_a_log_that_comes_after_the_merge_still_warns(sheriff, repo):
    pull = propose(repo)
    job = pull.add_run("ci").add_job(CUDA, "failure", log=None)
    assert sheriff.ask(pull, ignoring(job), by=MERGE_BOT) is None

    pull.land()
    job.write_log(failing())
    sheriff.let_time_pass()
    [warning] = sheriff.comments(pull)
    assert warning.startswith("### This merge ignored a failure")
    assert "**It has landed.**" in warning
    assert "The base branch does not fail like this. Fix the code" in warning  # no diagnosis has it


def test_the_warning_can_be_switched_off(sheriff, repo):
    sheriff.set_policy(repo, "gate: {warn_on_ignored: false}")
    pull = propose(repo)
    job = on_pull(pull, failing())
    sheriff.settle()
    assert sheriff.ask(pull, ignoring(job), by=MERGE_BOT) is None
