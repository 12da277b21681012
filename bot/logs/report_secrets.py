"""Hides what may be a secret in a job's JUnit reports.

Actions masks a job's secrets in its log, but not in its artifacts, and nobody can ask what they
are. So if the job had any, a word that may be one is shown only if the log shows it too.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.logs.failure import Failure, Reading
from bot.masking import MASK
from bot.masking.words import looks_random

_WORD = re.compile(r"""[^\s"'`,;()\[\]{}<>=:|]*[^\s"'`,;()\[\]{}<>=:|.!?]""")
_LIKE_A_PASSWORD = re.compile(r"(?!b?float|complex|python)[A-Za-z]+\d{2,}|.*[a-z][@#$%^&]\w.*")
_SHORTEST = 8


def masked_as_in(log: Sequence[Reading], reports: Sequence[Reading]) -> list[Reading]:
    """With no `log` to say otherwise, the job is taken to have had secrets."""
    accounts = [each.account for each in log if each.account]
    if accounts and not any(each.masks_secrets for each in accounts):
        return list(reports)
    shown = {word for each in log for text in _texts(each) for word in _WORD.findall(text)}
    commits = tuple(checkout.commit for each in accounts for checkout in each.checkouts)

    def line(text: str, own: str = "") -> str:
        def hidden(found: re.Match[str]) -> str:
            word = found[0]
            is_safe = len(word) < _SHORTEST or word in shown or word in own
            may_be_secret = looks_random(word) or _LIKE_A_PASSWORD.fullmatch(word)
            return MASK if may_be_secret and not (is_safe or word.startswith(commits)) else word

        return _WORD.sub(hidden, text)

    def test_id(test: str) -> str:
        name, bracket, parameters = test.partition("[")
        is_plain = not any(map(looks_random, _WORD.findall(parameters)))
        return test if is_plain else f"{name}{bracket}{line(parameters)}"

    def failure(of: Failure) -> Failure:
        test = of.test and test_id(of.test)
        own = " ".join([test or "", *(f"{each.file} {each.function}" for each in of.frames)])
        return replace(
            of,
            test=test,
            headline=line(of.headline, own),
            evidence=tuple(line(each, own) for each in of.evidence),
            context=tuple(line(each, own) for each in of.context),
            detail=tuple(line(each, own) for each in of.detail),
            environment=tuple((name, line(value)) for name, value in of.environment),
        )

    return [
        replace(
            each,
            failures=tuple(map(failure, each.failures)),
            flaky_tests=tuple(map(test_id, each.flaky_tests)),
        )
        for each in reports
    ]


def _texts(reading: Reading) -> list[str]:
    told = (text for each in reading.failures for text in (each.test or "", *each.context))
    return [*told, *reading.flaky_tests]
