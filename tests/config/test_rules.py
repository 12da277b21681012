import subprocess
import sys

import pytest
from pydantic import ValidationError

from bot.config.rules import Rule
from bot.diagnosis.causes import advise, cause_named, classify
from bot.logs.failure import Failure

LICENCE = {
    "pattern": r"no licence from (?P<server>.+)",
    "cause": "licence-server",
    "advice": "Restart $server with `restart $server`.",
}


def explained(headline, **rule):
    failure = Failure(headline, 1, (headline,))
    cause = classify(failure, [Rule(**rule).as_cause()])
    return cause, advise(cause, [failure])


def test_a_new_cause_comes_before_the_built_in_ones_and_excuses_nothing():
    cause, advice = explained("Segmentation fault: no licence from lic1", **LICENCE)
    assert (cause.id, cause.title, cause.infrastructure) == (
        "licence-server",
        "Licence server",
        False,
    )
    assert advice == "Restart lic1 with `restart lic1`."


def test_a_rule_that_does_not_match_leaves_the_built_in_ones():
    assert explained("Segmentation fault", **LICENCE)[0].id == "crash"


def test_a_built_in_cause_supplies_what_the_rule_leaves_out():
    cause, advice = explained("board is wedged", pattern="wedged\n", cause="driver-or-runner")
    built_in = cause_named("driver-or-runner")
    assert (cause.title, cause.infrastructure, advice) == (built_in.title, True, built_in.advice)


@pytest.mark.parametrize(
    ("server", "advice"),
    [
        ("@team, closes #1", "Restart `@team, closes #1` with `restart @team, closes #1`."),
        ("a` [b](c)", "Restart `a' [b](c)` with `restart a' [b](c)`."),
        ("$server\x1b\r", "Restart `$server` with `restart $server`."),
        ("x" * 500, f"Restart {'x' * 100} with `restart {'x' * 100}`."),
    ],
)
def test_what_a_wide_pattern_captures_stays_text(server, advice):
    assert explained(f"no licence from {server}", **LICENCE)[1] == advice


def test_a_group_that_took_no_part_leaves_nothing():
    rule = {
        "pattern": r"wedged( on (?P<host>\w+))?",
        "cause": "wedged",
        "advice": "$$5 for `$host`",
    }
    assert explained("wedged", **rule)[1] == "$5 for"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pattern": "(?<=no) licence"}, "not an RE2 pattern (invalid"),
        ({"pattern": "no (licence"}, "not an RE2 pattern (missing ): no (licence)"),
        ({"pattern": "licence|"}, "matches an empty line"),
        ({"pattern": "no\nlicence"}, "within one line"),
        ({"cause": "Licence Server"}, "'Licence Server' is not an id"),
        ({"advice": None}, "'licence-server' is not a built-in cause, so the rule needs advice"),
        ({"advice": "Restart $host."}, "uses $host, but the pattern has no (?P<host>...)"),
        ({"advice": "Run `restart"}, "does not close it"),
        ({"examples": "no license from a"}, "does not match the example 'no license from a'"),
        ({"counter_examples": ["no licence from a"]}, "matches the counter-example"),
        ({"patern": "x"}, "did you mean 'pattern'?"),
    ],
)
def test_a_faulty_rule_is_refused_with_its_reason(change, message):
    with pytest.raises(ValidationError) as refusal:
        Rule(**LICENCE | change)
    assert message in str(refusal.value)


def test_causes_need_no_pydantic():
    check = "import sys, bot.diagnosis.causes; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
