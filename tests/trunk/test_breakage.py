"""Histories read oldest first, a letter for each of the commits 0, 1, 2…

. passed    T the test failed    O another test failed    B the build broke    ? running
"""

import pytest

from bot.diagnosis.ci import Symptom
from bot.logs.failure import Failure
from bot.trunk.breakage import AffectedJob, health, standing
from bot.trunk.results import FailedShard, Result, SuspectRange, TrunkCommits, TrunkFailure, trace

LINE = TrunkCommits("9876543210")


def sign(at, test="test_a"):
    symptom = Symptom(Failure("error: no", 1, (), test), None, "key", False)
    return TrunkFailure(symptom, FailedShard(1, "test", str(at), at, "test", "url"))


def results(history):
    found = []
    for at, letter in enumerate(history):
        signs = {"T": [sign(at)], "O": [sign(at, "test_b")], "B": [sign(at, None)]}.get(letter, [])
        by_identity = {each.identity: each for each in signs}
        found.append(Result(str(at), at, by_identity, letter != "?", running=letter == "?"))
    return found[::-1]


@pytest.mark.parametrize(
    ("history", "onset"),
    [
        (".T", SuspectRange("1", "0")),
        (".TTT", SuspectRange("1", "0", 3)),
        ("T.T", SuspectRange("2", "1")),
        (".OT", SuspectRange("2", "1")),
        (".B?T", SuspectRange("3", "0")),
        ("TT", SuspectRange("0", None, 2)),
        ("." + "T" * 20, SuspectRange("9", None, 12)),
    ],
)
def test_when_a_failure_began(history, onset):
    assert trace(sign(len(history) - 1), results(history)[1:])[1] == onset


@pytest.mark.parametrize(
    ("jobs", "red", "recovered"),
    [
        (["TT?"], "1", None),
        (["TB"], "0", None),
        (["TO"], None, "1"),
        (["T.T"], None, "1"),  # what fails after that is another breakage
        (["?"], None, None),  # the failed job is being run again
        (["T.", "TT"], "1", None),
        (["T.", "T?"], None, None),
        (["T.", "T"], None, "1"),
    ],
)
def test_how_a_breakage_stands(jobs, red, recovered):
    first = sign(0)
    now = health(
        [standing(AffectedJob(first.place), first.identity, results(j)) for j in jobs], LINE
    )
    assert (now.red and now.red.sha, now.recovered) == (red, recovered)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (SuspectRange("3", "2"), True),
        (SuspectRange("6", "3"), True),
        (SuspectRange("6", "4"), False),
        (SuspectRange("2", None), False),
        (SuspectRange("8", None), True),
    ],
)
def test_two_failures_may_share_a_culprit_only_if_their_ranges_overlap(other, expected):
    assert SuspectRange("4", "2").overlaps(other, LINE) is expected
