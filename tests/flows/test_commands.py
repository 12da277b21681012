"""What holds for every command."""

import pytest

from bot.flows import commands
from bot.flows.commands import Help
from tests.harness import MAINTAINER, STRANGER


@pytest.fixture
def issue(repo):
    return repo.open_issue("A question", author=STRANGER)


def test_anyone_may_ask_for_help(sheriff, issue):
    reply = sheriff.ask(issue, "!help", by=STRANGER)
    assert reply.startswith("| Command | What it does | Who may |\n|---|---|---|\n| `!")
    assert "| `!help` | Lists the commands. | anyone |" in reply


@pytest.mark.parametrize("role", [None, "read", "triage"])
def test_a_command_needs_write_access(sheriff, repo, issue, role):
    if role:
        repo.grant(STRANGER, role)
    assert sheriff.ask(issue, "!cherry-pick --onto main", by=STRANGER) == (
        "`!cherry-pick` needs write access to this repository, which `stranger` does not have. "
        "Please ask a maintainer to post the command."
    )
    assert not issue.comments[0].reactions


def test_a_mistyped_flag_gets_the_usage(sheriff, issue):
    assert sheriff.ask(issue, "!cherry-pick --onot main").startswith(
        "There is no option `--onot`. Did you mean `--onto`? Usage: `!cherry-pick "
    )


def test_sheriff_does_not_answer_itself(sheriff, issue):
    issue.comment("sheriff[bot]", "!help")
    sheriff.settle()
    assert len(issue.comments) == 1


def test_commands_past_the_limit_get_one_refusal(sheriff, issue):
    issue.comment(MAINTAINER, "\n".join(f"!help {number}" for number in range(50)))
    sheriff.settle()
    replies = sheriff.comments(issue)
    assert len(replies) == 11
    assert (
        "Only a comment's first 10 commands are run. Please post the rest in another comment."
        in replies
    )


def test_an_outsider_cannot_draw_a_flood_of_replies(sheriff, issue):
    issue.comment(STRANGER, "\n".join(f"!help {number}" for number in range(5)))
    sheriff.settle()
    assert len(sheriff.comments(issue)) == 2


def test_a_pasted_hidden_id_is_not_mistaken_for_the_reply(sheriff, issue):
    probe = issue.comment(STRANGER, "Hello")
    step = issue.comment(STRANGER, "Hello again").id - probe.id
    decoy = f"Mine <!-- sheriff:reply/{probe.id + 3 * step}/0 -->"
    issue.comment(STRANGER, decoy)
    assert "Lists the commands" in sheriff.ask(issue, "!help")
    assert issue.comments[-1].body.endswith(decoy.removeprefix("Mine "))
    assert issue.comments[2].body == decoy


def test_a_reply_whose_receipt_was_lost_is_not_posted_again(sheriff, repo, issue):
    sheriff.github.fail("POST", rf"{repo.full_name}/issues/\d+/comments", 502, 1, after_write=True)
    assert "Lists the commands" in sheriff.ask(issue, "!help")


def test_a_long_outage_ends_in_a_reply(sheriff, repo, issue):
    sheriff.github.fail(
        "GET", rf"{repo.full_name}/collaborators", 503, 3 * 15
    )  # a read has 3 tries
    assert sheriff.ask(issue, "!cherry-pick --onto main") == (
        "GitHub answered 503. Sheriff tried 15 times. Please ask again later."
    )


def test_a_fault_of_our_own_ends_in_a_reply_that_leaks_nothing(sheriff, issue, monkeypatch):
    def crash(*_):
        raise KeyError("a detail for the operator alone")

    monkeypatch.setitem(commands._ANSWERS, Help, crash)
    reply = sheriff.ask(issue, "!help")
    assert reply.startswith("Sheriff hit an error of its own (`KeyError`). Its operator will find")
    assert "detail for the operator" not in reply
    assert len(sheriff.faults) == 3
    sheriff.faults.clear()
