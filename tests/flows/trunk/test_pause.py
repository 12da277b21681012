"""`!pause` and `!resume`."""

import pytest

from bot.experiments.tasks import ConfirmTask, TaskResult
from bot.flows.backports.sync.run import SyncBranches
from bot.github import dispatch
from tests.flows.confirmation.lab import Lab, Listen, in_actions
from tests.flows.lab import RELEASE, with_release, writes
from tests.flows.trunk.lab import BUILD_LOG, Trunk

STILL = "It starts nothing by itself until someone says `!resume`. Commands still work."


def test_a_paused_sheriff_writes_nothing_and_then_catches_up_on_what_still_holds(sheriff):
    trunk = Trunk(sheriff, "action: revert")
    pull, thread = trunk.broken(), trunk.repo.open_issue("Maintenance")
    assert sheriff.ask(thread, "!pause") == f"Sheriff is paused in this repository. {STILL}"
    assert sheriff.ask(pull, "!pause") == (
        "Sheriff is already paused in this repository: "
        f"`maintainer` asked for that in #{thread.number}. {STILL}"
    )
    before = writes(sheriff)
    trunk.run_experiments()
    trunk.ci(trunk.commit(), {"build": BUILD_LOG}, workflow="wheels")
    trunk.ci(trunk.commit(), {"build": None}, workflow="wheels")
    assert writes(sheriff) == before
    assert sheriff.ask(thread, "!resume").startswith("Sheriff is on duty in this repository.")
    assert (len(trunk.reverts), trunk.issues) == (1, [])


@pytest.mark.parametrize("runners", [in_actions(), "runners: [{name: later, device: cuda}]"])
def test_an_unasked_experiment_waits_out_the_pause_and_holds_up_no_other(
    sheriff, monkeypatch, runners
):
    monkeypatch.setattr(Listen, "unasked", property(lambda job: job.experiment == "unasked"))
    monkeypatch.setattr(ConfirmTask, "run_here", lambda *_: TaskResult("ran"))
    monkeypatch.setattr(dispatch, "send", lambda *_: None)
    lab = Lab(sheriff, runners)
    thread = lab.repo.open_issue("Maintenance")
    sheriff.ask(thread, "!pause")
    lab.start("unasked")
    lab.edit("unasked", deadline=0)
    lab.start("asked")
    if lab.read("asked").backend == "local":
        sheriff.serve("later")

    def given(id):
        sheriff.settle()
        return bool(lab.read(id).dispatched_at or lab.read(id).claimed_by)

    assert (given("asked"), given("unasked"), lab.read("unasked").state) == (True, False, "queued")
    lab.edit("asked", state="cancelled")
    sheriff.ask(thread, "!resume")
    assert given("unasked")


def test_commands_and_other_repositories_carry_on(sheriff):
    paused, other = Trunk(sheriff), Trunk(sheriff)
    pull = paused.land()
    sheriff.ask(pull, "!pause")
    assert sheriff.ask(pull, "!revert -m broken").startswith("Opened #")
    other.red(other.start, BUILD_LOG)
    assert len(other.issues) == 1


def test_a_scheduled_sync_waits_for_the_end_of_the_pause(sheriff):
    repo = with_release(sheriff.watch(f"sync: {{{RELEASE}: {{}}}}"))
    thread = repo.open_issue("Maintenance")
    sheriff.ask(thread, "!pause")
    sheriff.context(repo).enqueue(SyncBranches(repo=repo.full_name, branches=(RELEASE,)))
    sheriff.settle()
    assert repo.issues == [thread]
    sheriff.ask(thread, "!resume")
    assert [issue.title for issue in repo.issues[1:]] == [f"Sync of {RELEASE}"]
