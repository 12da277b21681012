"""`!pause` and `!resume`."""

from bot.flows.sync.run import SyncBranches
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
