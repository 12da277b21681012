"""What a JUnit report may show of a job that had secrets. Every one here is made up."""

import pytest

from bot.ci.errors import Match
from bot.ci.matching import match
from bot.logs.failure import Failure, Reading
from bot.logs.report_secrets import masked_as_in


def reading(error):
    return Reading((Failure(error, 1, (error,), "t.py::test_a", context=(f"E   {error}",)),))


def as_shown(reported, logged="exit 1"):
    return masked_as_in([reading(logged)], [reading(reported)])[0].failures[0]


@pytest.mark.parametrize(
    ("reported", "logged", "shown"),
    [
        ("OSError: refused correct horse staple", "OSError: refused ***", "OSError: refused ***"),
        ("assert 'open sesame' == 'x'", "assert '***' == 'x'", "assert '***' == 'x'"),
        ("OSError: bad sesame!open", "exit 1", "OSError: bad ***"),
        ("KeyError: resnet50", "KeyError: resnet50", "KeyError: resnet50"),
        ("TypeError: got bfloat16 in q_proj", "exit 1", "TypeError: got bfloat16 in q_proj"),
    ],
)
def test_a_report_shows_no_more_than_the_log(reported, logged, shown):
    failure = as_shown(reported, logged)
    assert (failure.headline, failure.evidence, failure.context) == (
        shown,
        (shown,),
        (f"E   {shown}",),
    )


@pytest.mark.parametrize(("other", "is_same"), [("resnet50", True), ("densenet121", False)])
def test_masking_makes_no_two_failures_the_same(other, is_same):
    one, two = (as_shown(f"KeyError: no weights for {name}") for name in ("resnet50", other))
    assert one.headline == two.headline == "KeyError: no weights for ***"
    assert (match(one, two) is Match.SAME) == is_same
