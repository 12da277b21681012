import random

from bot.flows.pull_checks.recording import _test_name
from bot.store import failures


def test_a_test_with_a_huge_parameter_in_its_name_can_be_stored(database):
    noise = "".join(map(chr, random.Random(1).choices(range(0x4E00, 0x9FFF), k=5000)))
    test = _test_name(f"test_parse[\0{noise}]")
    record = failures.FailureRecord(
        "sha", "1", "", None, "main", 1, "job", "", None, None, 0, "new", test=test
    )
    failures.record(database, "acme/lab", "sha", [record])
    (stored,) = failures.at_commit(database, "acme/lab", "sha")
    assert stored.test.startswith(f"test_parse[{noise[:600]}")
