"""Tells a word that a machine made up from one that a person wrote."""

import re

_SHORTEST = 8
_SEPARATORS = re.compile(r"[\s_.:/\\=-]+")
_PARTS = re.compile(r"[A-Z]?[a-z]+(?:\d[dD])?|[A-Z]+(?![a-z])|\d+|.")
_MIXED_CASE = re.compile(r"(?=[\w/+=-]{20,}$)(?:.*?[a-z][A-Z]){3}")
_MEASUREMENT = re.compile(r"\d{1,20}(?:x\d+)*[A-Za-z]{0,3}|0x[0-9a-f]{1,16}")
_UNSPEAKABLE = re.compile(
    r"[a-z]{21}|[A-Z]{21}|[b-df-hj-np-tv-xz]{6}|[B-DF-HJ-NP-TV-XZ]{6}"
    r"|(?:[a-z][A-Z]{2}.*){2}|\d{4}|\d[a-zA-Z]+\d+[a-zA-Z]|^(?=.*\d)[0-9a-f]{12,}$"
)


def looks_random(word: str) -> bool:
    """True of keys and hashes, and false of `BatchNorm2d` and `layers.0.q_proj.weight`."""
    is_base64 = _MIXED_CASE.match(word) and _is_random(re.sub("[_/+=-]", "", word))
    return bool(is_base64) or any(map(_is_random, _SEPARATORS.split(word)))


def _is_random(piece: str) -> bool:
    if len(piece) < _SHORTEST or _MEASUREMENT.fullmatch(piece):
        return False
    return bool(_UNSPEAKABLE.search(piece)) or 3 * len(_PARTS.findall(piece)) > len(piece)
