"""Secrets that a name gives away: a variable's, a key's, an option's or a header's."""

import re
from collections.abc import Iterator

from bot.lazy_pattern import lazy_pattern
from bot.masking.shapes import Span
from bot.masking.words import looks_random

_NOUNS = r"pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?|cred(?:ential)?s?|auth|pat"
_PHRASES = r"api[ _-]?key|password|storepass|secret|token|auth|credential|header\svalue"
CUES = (
    rf"""(?i:(?:{_NOUNS})(?:\\?["']\]?)?(?: *[=:,>]| +["']?[^ \n]{{8}})|--[\w-]*(?:{_NOUNS}) )"""
    rf"|(?i:(?:{_PHRASES})(?:s|string|_\w+)?[^\w\n]+(?:\w+[^\w\n]+){{0,2}}[\w+-]{{20}})"
)
_NAMED = lazy_pattern(
    rf"""(?<![\w-]) (?P<name>[\w-]{{0,60}}(?i:{_NOUNS})) (?![\w-])
         (?P<sign> \\?["'],\ * | (?:\\?["']\]?)? \ *(?:=>|:=|:\ str\ =|=(?!=)|:(?!:))\ * | > | \ + )
         (?= b?\\?(?P<quote>["']) (?P<quoted>(?:(?!\\?(?P=quote)).){{1,4000}})
           | (?P<bare>(?:[^\s"'`<\\]|(?<=\w)<(?!/)){{1,4000}}) )""",
    re.VERBOSE,
)
# As in "Invalid API key provided: …", `API_KEY_2=…` and `{"name": "API_TOKEN", "value": "…"}`.
_SOON_AFTER = lazy_pattern(
    rf"""(?i)(?:{_PHRASES})(?:s|string|_\w{{1,30}})?[^\w/]{{1,6}}+(?:\w{{1,12}}[^\w/]{{1,6}}+){{0,2}}?
         (?P<value>[\w+-]{{20,4000}}+)(?![/\w]|\.\w)""",
    re.VERBOSE,
)
_OF_SOMETHING_ELSE = lazy_pattern(r"(?i)test|commit|revision|sha|hash|checksum|\bat\b|[\W_]ids?\b")
_WORDS = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PASSWORD = lazy_pattern(r"pass(?:word|wd|phrase)$|(?:db|mysql|user|admin|smtp|ssh) ?(?:pass|pwd)$")
_CREDENTIAL = lazy_pattern(
    r"secret$|(?:api|access|secret|private|licen[cs]e|account|signing|encryption|master|subscription"
    r") ?key(?: base)?$|(?:api|auth|access|refresh|bearer|session|security|private|hf|hub) ?token$"
)
_SUSPECT = lazy_pattern(r"token$|\b(?:cred(?:ential)?s?|auth|pat|pass)$|\bkey$")
# A tokenizer's tokens and a dictionary's keys.
_HARMLESS = lazy_pattern(
    r"^test |\b(?:[be]o[st]|pad|unk|sep|cls|mask|special|start|end|stop|image|video|audio|next|max"
    r"|first|last|per|num|input|output|cache|hash|sort|primary|foreign|public|partition|object|s3|dispatch)"
    r" (?:token|key)$"
)
_PLACEHOLDER = lazy_pattern(
    r"(?i)[*{<\[(-].*|\$(?-i:[A-Z_\d]+|[a-z_\d]+|[A-Za-z_]*)(?:\W.*)?|%(?:[sdr]\b|\W|\w+%).*"
    r"|none|null|nil|true|false|str|bytes|int|required|missing|invalid|unset|empty"
    r"|[~.]?/[a-z]+/.*|not|no|failed|passed|skipped|error|denied|read|write|undefined|\W*"
    r"|requires|option|argument|needs|must|expects"
    r"|(?-i:[A-Z][a-z]*(?: [a-z\d]+)+\.?)"  # a sentence, such as a form's complaint
)
_CODE = lazy_pattern(rf"(?i)[a-z_][\w.]*[(\[].*|(?:self|args|cfg|config)\.\w+|[a-z_.]*(?:{_NOUNS})")


def by_name(line: str) -> Iterator[Span]:
    end = 0
    for found in _NAMED.finditer(line):
        group = "quoted" if found["quoted"] else "bare"
        start, value = found.start(group), found[group]
        if start < end:
            continue
        if group == "bare":
            in_query = line[found.start() - 1] in "?&"
            value = re.split("&" if in_query else r";(?=\w+=)", value)[0].rstrip(",;.:)]}")
        if _is_secret(found, value):
            yield start, (end := start + len(value))
    for found in _SOON_AFTER.finditer(line):
        lead = line[max(0, found.start() - 20) : found.start("value")]
        pieces = re.findall(r"[^\W_]{16,}", found["value"])
        if any(map(looks_random, pieces)) and not _OF_SOMETHING_ELSE.search(lead):
            yield found.span("value")


def _is_secret(found: re.Match[str], value: str) -> bool:
    name, sign = found["name"], found["sign"]
    words = " ".join(_WORDS.findall(name)).lower()
    is_jumble = any(map(looks_random, re.findall(r"[^\W_]{12,}", value)))
    if _HARMLESS.search(words) or (_PLACEHOLDER.fullmatch(value) and not is_jumble):
        return False
    is_option, is_variable = name.startswith("--"), name.isupper() and "_" in name
    is_for_a_shell = is_option or (is_variable and sign == "=")
    if is_option and value == name[2:].upper().replace("-", "_"):  # as a usage line has it
        return False
    if found["bare"] and _CODE.fullmatch(value) and not (is_for_a_shell or is_jumble):
        return False
    is_password = bool(_PASSWORD.search(words))
    is_certain = is_password or bool(_CREDENTIAL.search(words))
    if is_option or is_variable:
        is_certain = is_certain or (words.endswith("token") and not value.isdigit())
    if is_certain and _is_given(found, value) and len(value) >= (4 if is_password else 6):
        return True
    if words.endswith("key") and not (is_certain or is_variable or is_option or sign == "="):
        return False
    is_assigned = not sign.isspace() or is_option
    is_suspect = is_certain or (_SUSPECT.search(words) and (is_assigned or words == "token"))
    return bool(is_suspect) and looks_random(value)


def _is_given(found: re.Match[str], value: str) -> bool:
    """Whether this is the name's value, and not the next word of a sentence or item of a list."""
    sign = found["sign"]
    if sign.isspace() or "," in sign:
        return found["name"].startswith("--")
    if found["quoted"] or sign in ("=", ">"):
        return True
    ends_the_line = not found.string[found.end() + len(value) :].strip()
    return ends_the_line or not value.isalpha()
