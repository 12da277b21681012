"""Hides what may be a secret in a job's JUnit reports.

Actions masks a job's secrets in its log, but not in its artifacts, and nobody can ask what they
are. So if the job had any, a word that may be one is shown only if the log shows it too.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.logs.failure import Failure, Reading
from bot.masking import MASK
from bot.masking.words import looks_random

_WORD = re.compile(r"""[^\s"'`,;()\[\]{}<>=:|]*[^\s"'`,;()\[\]{}<>=:|.!?]""")
_LIKE_A_PASSWORD = re.compile(r"(?!b?float|complex|python)[A-Za-z]+\d{2,}|.*[a-z][!@#$%^&]\w.*")
_SHORTEST = 8
_MOST_MASKS = 20
_AROUND = 12  # characters on each side of a mask, by which its place in a report is found


def masked_as_in(log: Sequence[Reading], reports: Sequence[Reading]) -> list[Reading]:
    """With no `log` to say otherwise, the job is taken to have had secrets."""
    accounts = [each.account for each in log if each.account]
    if accounts and not any(each.masks_secrets for each in accounts):
        return list(reports)
    logged = [text for each in log for text in _texts(each)]
    reported = [text for each in reports for text in _texts(each)]
    mask = _Mask(
        shown={word for text in logged for word in _WORD.findall(text)},
        commits=tuple(checkout.commit for each in accounts for checkout in each.checkouts),
        secrets=sorted(set(_behind_masks(logged, reported)), key=len, reverse=True)[:_MOST_MASKS],
    )
    return [
        replace(
            each,
            failures=tuple(map(mask.failure, each.failures)),
            flaky_tests=tuple(map(mask.test_id, each.flaky_tests)),
        )
        for each in reports
    ]


class _Mask:
    def __init__(self, shown: set[str], commits: tuple[str, ...], secrets: list[str]) -> None:
        self._shown, self._commits, self._secrets = shown, commits, secrets

    def failure(self, of: Failure) -> Failure:
        test = of.test and self.test_id(of.test)
        own = " ".join([test or "", *(f"{each.file} {each.function}" for each in of.frames)])
        words = _WORD.findall(self._without_secrets(" ".join([of.headline, *of.detail])))
        # `resnet50` looks like a password, and must still differ from `densenet121`.
        doubted = {each for each in words if self._is_doubted(each, own) and not looks_random(each)}
        return replace(
            of,
            test=test,
            headline=self._line(of.headline, own),
            evidence=tuple(self._line(each, own) for each in of.evidence),
            context=tuple(self._line(each, own) for each in of.context),
            detail=tuple(self._line(each, own) for each in of.detail),
            environment=tuple((name, self._line(value)) for name, value in of.environment),
            hidden=f"{zlib.crc32(repr(sorted(doubted)).encode()) % 4096:x}" if doubted else "",
        )

    def test_id(self, test: str) -> str:
        name, bracket, parameters = test.partition("[")
        if any(map(looks_random, _WORD.findall(parameters))):
            return f"{name}{bracket}{self._line(parameters)}"
        return f"{name}{bracket}{self._without_secrets(parameters)}"

    def _line(self, text: str, own: str = "") -> str:
        text = self._without_secrets(text)
        return _WORD.sub(lambda word: MASK if self._is_doubted(word[0], own) else word[0], text)

    def _without_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def _is_doubted(self, word: str, own: str) -> bool:
        if len(word) < _SHORTEST or word in self._shown or word in own:
            return False
        may_be_secret = looks_random(word) or _LIKE_A_PASSWORD.fullmatch(word)
        return bool(may_be_secret) and not word.startswith(self._commits)


def _behind_masks(logged: list[str], reported: list[str]) -> Iterator[str]:
    """What the reports say where the log, in the same words, has a mask."""
    places: dict[str, None] = {}
    for line in logged:
        before, mask, after = line.rstrip().partition(MASK)
        if mask and len(before := before.lstrip("E> ")[-_AROUND:]) >= _AROUND / 2:
            after = after.partition(MASK)[0][:_AROUND]
            places[f"{re.escape(before)}(.{{4,200}}?){re.escape(after) or '$'}"] = None
    log, report = "\n".join(logged), "\n".join(reported)
    for place in list(places)[:_MOST_MASKS]:
        found = set(re.findall(place, report, re.MULTILINE)[:_MOST_MASKS])
        yield from (each for each in found if each not in log and MASK not in each)


def _texts(reading: Reading) -> list[str]:
    told = (
        text
        for each in reading.failures
        for text in (each.test or "", each.headline, *each.context)
    )
    return [*told, *reading.flaky_tests]
