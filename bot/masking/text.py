"""Finds the secrets in a text, and hides each wherever it appears. Lines keep their numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence

import re2

from bot.lazy_pattern import lazy_pattern
from bot.masking import names, shapes
from bot.masking.shapes import Span
from bot.masking.words import looks_random

MASK = "***"
_SHORTEST_KNOWN = 8  # a shorter one is in every text
_MOST_LEARNT = 50
_WORTH_A_LOOK = re2.compile(f"{shapes.CUES}|{names.CUES}".encode())
_TEST_WITH_PARAMETERS = lazy_pattern(
    r"\btest\w*\[[^\]\n]{0,1000}\]|\b(?:FAIL|ERROR): test\w* \(.*|--- [A-Z]{4}: Test\S+"
)
_BESIDE_AN_ELLIPSIS = lazy_pattern(r"(?<![\w+/-])[\w+/-]{5,}(?=\.\.\.)|(?<=\.\.\.)[\w+/-]{5,}")


def masked(text: str, known: Iterable[str] = ()) -> str:
    """The text without its secrets. `known` ones are hidden whatever their shape."""
    return masked_together([text], known)[0]


def masked_together(texts: Sequence[str], known: Iterable[str] = ()) -> list[str]:
    """Parts of one text. A secret that one part names may stand bare, or cut short, in another."""
    learnt: dict[str, None] = {}
    given = [each for each in known if len(each) >= _SHORTEST_KNOWN]
    texts = [_without_found(_without(text, given), learnt) for text in texts]
    secrets = list(learnt)[:_MOST_LEARNT]
    return [_without_parts(_without(text, secrets), secrets) for text in texts]


def _without_found(text: str, learnt: dict[str, None]) -> str:
    kept, done = [], 0
    for start, end in sorted(_spans(text)):
        if start >= done:
            kept += [text[done:start], MASK]
            if looks_random(secret := text[start:end]):
                learnt[secret] = None
        done = max(done, end)
    return "".join([*kept, text[done:]])


def _spans(text: str) -> Iterator[Span]:
    yield from shapes.private_keys(text)
    data, end = text.encode("ascii", "replace"), 0  # one byte for each character
    while cue := _WORTH_A_LOOK.search(data, end):
        start = data.rfind(b"\n", 0, cue.start()) + 1
        end = data.find(b"\n", cue.start()) + 1 or len(data)
        yield from ((start + a, start + b) for a, b in _spans_in_line(text[start:end]))


def _spans_in_line(line: str) -> Iterator[Span]:
    """A test's parameters tell it from its siblings, so only a token's own shape counts there."""
    ids = [range(*each.span()) for each in _TEST_WITH_PARAMETERS.finditer(line[:4000])]
    yield from shapes.by_shape(line)
    yield from (each for each in names.by_name(line) if not any(each[0] in id for id in ids))


def _without(text: str, secrets: Sequence[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def _without_parts(text: str, secrets: Sequence[str]) -> str:
    """pytest shortens a long value to its two ends."""

    def hidden(part: re.Match[str]) -> str:
        is_an_end = any(each.startswith(part[0]) or each.endswith(part[0]) for each in secrets)
        return MASK if is_an_end else part[0]

    return _BESIDE_AN_ELLIPSIS.sub(hidden, text) if secrets and "..." in text else text
