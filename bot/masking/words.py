"""Tells a word that a machine made up from one that a person wrote."""

import re

from bot.lazy_pattern import lazy_pattern

_SHORTEST = 8
_SHORTEST_KEY = 24
_SEPARATORS = lazy_pattern(r"[\s_.:/\\=-]+")
_PARTS = lazy_pattern(r"[A-Z]?[a-z]+(?:\d[dD])?|[A-Z]+(?![a-z])|\d+|.")
_MIXED_CASE = lazy_pattern(r"(?=[\w/+=-]{20,}$)(?:.*?[a-z][A-Z]){3}")
_MEASUREMENT = lazy_pattern(r"\d{1,20}(?:x\d+)*[A-Za-z]{0,3}|0x[0-9a-f]{1,16}")
_UNSPEAKABLE = lazy_pattern(
    r"[a-z]{21}|[A-Z]{21}|[b-df-hj-np-tv-xz]{6}|[B-DF-HJ-NP-TV-XZ]{6}"
    r"|(?:[a-z][A-Z]{2}.*){2}|\d{4}|\d[a-zA-Z]+\d+[a-zA-Z]|^(?=.*\d)[0-9a-f]{12,}$"
)


def looks_random(word: str) -> bool:
    """True of keys and hashes, and false of `BatchNorm2d` and `layers.0.q_proj.weight`."""
    is_base64 = _MIXED_CASE.match(word) and _is_random(re.sub("[_/+=-]", "", word))
    return bool(is_base64) or any(map(_is_random, _SEPARATORS.split(word)))


def is_generated_key(word: str) -> bool:
    """A long jumble of both cases and digits. No name, commit id or measurement is one."""
    jumble = re.sub(r"\W|_", "", word)
    upper, lower = (sum(map(is_one, jumble)) for is_one in (str.isupper, str.islower))
    return (
        len(jumble) >= max(_SHORTEST_KEY, 0.85 * len(word))
        and len(jumble) > upper + lower
        and min(upper, lower) >= len(jumble) / 6
        and 2.6 * len(_PARTS.findall(jumble)) > len(jumble)
    )


def _is_random(piece: str) -> bool:
    if len(piece) < _SHORTEST or _MEASUREMENT.fullmatch(piece):
        return False
    return bool(_UNSPEAKABLE.search(piece)) or 3 * len(_PARTS.findall(piece)) > len(piece)
