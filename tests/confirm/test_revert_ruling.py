import pytest

from bot.confirm.probe.model import Conclusion, Tally
from bot.confirm.revert_ruling import Legitimacy, RevertVerdict, overall, rule_on

YES, NO, UNPROVEN = Legitimacy
RED, GREEN, MIXED, NONE = Tally(0, 4), Tally(4, 0), Tally(14, 6), Tally()


def ran(verdict, base, head):
    return Conclusion(verdict, (), base=base, head=head)


@pytest.mark.parametrize(
    ("on_parent", "tied", "experiment", "expected"),
    [
        ("unknown", False, ran("regression", GREEN, RED), YES),
        ("unknown", False, ran("new-test-fails", NONE, RED), YES),
        ("passed", True, ran("pre-existing", RED, RED), NO),
        ("passed", True, ran("flaky", MIXED, MIXED), NO),
        ("passed", True, ran("flaky", NONE, MIXED), UNPROVEN),
        ("passed", True, ran("not-reproduced", GREEN, GREEN), UNPROVEN),
        ("passed", True, ran("needs-device", GREEN, GREEN), YES),
        ("passed", False, None, UNPROVEN),
        ("unknown", True, None, UNPROVEN),
        ("same-failure", True, ran("not-reproduced", GREEN, GREEN), NO),
    ],
)
def test_one_cause(on_parent, tied, experiment, expected):
    assert rule_on(on_parent, tied, experiment).legitimacy == expected


@pytest.mark.parametrize(
    ("each", "all_read", "expected"),
    [
        ([NO, YES], False, YES),
        ([NO, NO], True, NO),
        ([NO, NO], False, UNPROVEN),
        ([NO, UNPROVEN], True, UNPROVEN),
        ([], True, UNPROVEN),
    ],
)
def test_several_causes(each, all_read, expected):
    assert overall([RevertVerdict(one, by_experiment=True) for one in each], all_read) == expected
