import pytest

from bot.ci.onset import SuspectRange, suspect_range
from bot.ci.results import Status

STATUSES = {".": Status.PASSED, "F": Status.FAILED, "-": Status.NOT_RUN, "?": Status.UNKNOWN}


@pytest.mark.parametrize(
    ("history", "passes", "expected"),
    [
        (".F", 1, SuspectRange("1", "0")),
        (".-?F", 1, SuspectRange("3", "0")),
        (".F-F", 1, SuspectRange("1", "0", 2)),
        ("--F", 1, SuspectRange("2", None)),
        ("..F.F", 1, SuspectRange("4", "3")),
        ("..F.F", 2, SuspectRange("2", "1", 2)),
    ],
)
def test_only_a_pass_ends_the_range(history, passes, expected):
    """A history reads oldest first, with a letter for each of the commits 0, 1, 2…"""
    (red, _), *earlier = reversed([(str(at), STATUSES[each]) for at, each in enumerate(history)])
    assert suspect_range(red, earlier, passes) == expected
