"""A short storm, and proof that its judge can find fault."""

from collections import Counter
from dataclasses import replace

import pytest

from tests.chaos import storm
from tests.chaos.judge import Aftermath, Command, Comment, Made, faults, shortfalls

pytestmark = pytest.mark.slow

PULL, DISPATCH = Made("a/b", "pull request", "pick-1", number=7), Made("a/b", "dispatch", "abc")
COMMANDS = (
    Command("a/b", 1, "!cherry-pick", "reply/1", "Created", (PULL,)),
    Command("a/b", 2, "!confirm", "reply/2", "Confirmed", (DISPATCH,)),
    Command("a/b", 3, "!diagnose", "reply/3", "1 new failure", or_else="diagnosis"),
    Command("a/b", 3, "!diagnose", "reply/4", "1 new failure", or_else="diagnosis"),
    Command("a/b", 4, "!resume", "reply/5", "On duty"),
)
PICKED, *OTHERS = REPLIES = (
    Comment("a/b", 1, "reply/1", "Created #7"),
    Comment("a/b", 2, "reply/2", "Confirmed"),
    Comment("a/b", 4, "reply/5", "On duty"),
    Comment("a/b", 3, "diagnosis", "1 new failure"),
    Comment("a/b", 3, "reply/4", "1 new failure"),
)
SOUND = Aftermath(REPLIES, (PULL, DISPATCH))


def test_a_short_storm_leaves_one_right_reply_for_each_command(tmp_path):
    # This seed's first stories hold every command that writes more than a reply.
    outcome = storm.run(
        storm.Plan(commands=17, kills=2, freezes=0, workers=2, seed=337657), tmp_path
    )
    assert outcome.problems == []
    assert (outcome.counts["commands"], outcome.counts["dispatch made"]) == (17, 3)


def test_the_judge_passes_what_is_sound():
    assert faults(COMMANDS, SOUND) == []


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ({"replies": OTHERS}, "a/b#1: `!cherry-pick` has 0 replies"),
        ({"replies": [*REPLIES, PICKED]}, "a/b#1: `!cherry-pick` has 2 replies"),
        ({"replies": REPLIES[:-1]}, "a/b#3: `!diagnose` has 0 replies"),
        ({"replies": [*REPLIES, REPLIES[-2]]}, "a/b#3: `!diagnose` has 2 replies"),
        ({"replies": [replace(PICKED, text="Gave up"), *OTHERS]}, "a/b#1: `!cherry-pick` has the wrong reply: 'Gave up'"),
        ({"replies": [replace(PICKED, text="Created #77"), *OTHERS]}, "a/b#1: `!cherry-pick` has a reply that does not lead to #7"),
        ({"replies": [*REPLIES, Comment("a/b", 9, "", "Hi")]}, "a/b#9: a comment that nobody asked for: 'Hi'"),
        ({"made": [PULL, PULL, DISPATCH]}, "a/b: pull request pick-1: there are 2, and should be 1"),
        ({"made": [PULL, DISPATCH, DISPATCH]}, "a/b: dispatch abc: there are 2, and should be 1"),
        ({"made": [PULL]}, "a/b: dispatch abc: there are 0, and should be 1"),
        ({"made": [*SOUND.made, Made("a/b", "issue", "Sync")]}, "a/b: issue Sync: there are 1, and should be 0"),
        ({"paused": {"a/b"}}, "a/b should not be paused"),
    ],
)  # fmt: skip
def test_the_judge_names_each_fault(damage, fault):
    assert faults(COMMANDS, replace(SOUND, **damage)) == [fault]


def test_a_storm_that_was_too_mild_fails():
    mild = shortfalls(Counter({"kills": 19, "reads": 1000, "failed reads": 99}), kills=20)
    assert "Too few kills: 19, and not 20" in mild
    assert "Too few failed reads: 99, and not 100" in mild
    assert "Too few 5xx after the write: 0, and not 1" in mild
