"""Histories read oldest first, a letter for each of the commits 0, 1, 2…

. passed    T the test failed    O another test failed    S it stopped at another test
B the build broke    ? running
"""

from dataclasses import replace
from functools import cache

import pytest

from bot.ci.onset import SuspectRange
from bot.ci.results import State
from bot.trunk.breakage import AffectedJob, health, job_health
from bot.trunk.results import FailedShard, Followed, TrunkCommits, TrunkFailure, sample, trace
from tests.actions import EXIT
from tests.ci.jobs import PASS, RUN, pytest_log, result, settled, shard

LINE = TrunkCommits("9876543210")
FOLLOWED = Followed.of_test("test_all.py::test_a")
OTHER = pytest_log(test_b="KeyError: 'x'")
LOGS = {
    ".": PASS,
    "T": pytest_log(test_a="KeyError: 'x'"),
    "O": OTHER,
    "S": OTHER.replace("=== 1", "!!! stopping after 1 failures !!!\n=== 1"),
    "B": f"ops.cu:3:1: error: expected ';' before 'x'\n{EXIT}",
}


@cache
def sample_of(at, letter):
    own = shard(LOGS[letter]) if letter in LOGS else replace(shard(PASS), state=State.RUNNING)
    job = replace(settled(result(own, sha=str(at))), run=replace(RUN, id=at))
    place = FailedShard(1, "test", str(at), at, "test", "url")
    return sample(job, [TrunkFailure(each, place) for each in job.failures], FOLLOWED)


def samples(history):
    return [sample_of(*each) for each in enumerate(history)][::-1]


@pytest.mark.parametrize(
    ("history", "onset"),
    [
        (".T", SuspectRange("1", "0")),
        (".TTT", SuspectRange("1", "0", 3)),
        ("T.T", SuspectRange("2", "1")),
        (".OT", SuspectRange("2", "1")),
        (".ST", SuspectRange("2", "0")),
        (".B?T", SuspectRange("3", "0")),
        ("TT", SuspectRange("0", None, 2)),
        ("." + "T" * 20, SuspectRange("9", None, 12)),
    ],
)
def test_when_a_failure_began(history, onset):
    last, *earlier = samples(history)
    assert trace(last.failure, earlier)[1] == onset


@pytest.mark.parametrize(
    ("jobs", "red", "recovered"),
    [
        (["TT?"], "1", None),
        (["TB"], "0", None),
        (["TS"], "0", None),
        (["TO"], None, "1"),
        (["T.T"], None, "1"),  # what fails after that is another breakage
        (["?"], None, None),  # the failed job is being run again
        (["T.", "TT"], "1", None),
        (["T.", "T?"], None, None),
        (["T.", "T"], None, "1"),
    ],
)
def test_how_a_breakage_stands(jobs, red, recovered):
    first = AffectedJob(sample_of(0, "T").failure.shard)
    now = health([job_health(first, samples(each)) for each in jobs], LINE)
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
    assert LINE.overlap(SuspectRange("4", "2"), other) is expected
