"""Secrets that their own shape, or their place in an address or a command, gives away."""

import re
from collections.abc import Iterator

from bot.lazy_pattern import lazy_pattern
from bot.masking.words import is_generated_key, looks_random

Span = tuple[int, int]

# How issuers begin their tokens, so that scanners can find them.
_ISSUERS = (
    r"gh[pousr]_|github_pat_|gl(?:pat|rt|dt|cbt)-|hf_|api_org_|npm_|pypi-|dckr_pat_|nvapi-"
    r"|xox[a-z]-|xapp-|sk-|[sr]k_(?:live|test)_|whsec_|gsk_|r8_|xai-|wandb_v1_|bk[a-z]{2}_|CCIPAT_"
    r"|ya29\.|GOCSPX-|AIza|SG\.|hv[sb]\.|do[opr]_v1_|tskey-|glsa_|sntry[su]_|AKCp|AGE-SECRET-KEY-"
)
CUES = (
    rf"\b(?:{_ISSUERS}|eyJ|AKIA|ASIA|dapi)[\w.-]{{16}}|:AA[\w-]{{33}}|://\S+@|/services/T"
    r"|(?i:hook\S*/|bearer |authorization|cookie|\blogin\b|sshpass|mysql|\bcurl\b|redis-cli)"
    r"|twine|Auth\(|(?:[a-z][A-Z0-9]+[a-z]{0,3}){4}"
    r"|[?&](?i:sig|code|appid|x-amz-|x-goog-)"
)
_GAP = r"""["']?,?\ +["']?"""  # between the words of a command, or of its list of arguments
_WORD = r"""[^\s"'`]"""
_CERTAIN = [
    lazy_pattern(each, re.VERBOSE)
    for each in (
        r"""( \b(?:gh[pousr]_|github_pat_)[\w.-]{20,} | \bhf_[A-Za-z0-9]{30,}
            | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b | \bdapi[0-9a-f]{32} | (?<!\d)\d{8,10}:AA[\w-]{33}
            | (?<![\w-])eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,} )""",
        r"""://[^\s/:"']{0,100}:(?!\d+/)([^\s"']{1,500})@(?![0-9a-f]{7,40}\b)""",
        r"/services/T[A-Z0-9]+/B[A-Z0-9]+/(\w+)",  # Slack's, of which an error may give no host
        r"""(?i:authorization["']?[:=,]\ ?b?["']?(?:bearer|basic|token|api-?key)\ )([\w.+/=~-]+)""",
        r"""(?i:\bcookie["']?:\ ?["']?)([\w.-]+=[^"'\n]+)""",
        r"""[?&](?i:sig|signature|x-(?:amz|goog)-(?:signature|credential))=([^\s&"']+)""",
        rf"\b(?:(?:docker|podman|buildah|helm|oras|az|oc){_GAP}(?:\w+{_GAP})?login|sshpass"
        rf"|twine{_GAP}upload)(?={_GAP}).{{0,200}}?(?<![\w-])-p{_GAP}({_WORD}+)",
        rf"""\bmysql(?:dump|admin)?\b.{{0,200}}?[\ "']-p({_WORD}+)""",
        r""";\ ?(?i:pwd)=(?!/)([^\s;"']+)""",  # ODBC's
        r"""(?:\bauth["']?\ ?[:=]\ ?|Auth)\(["'][^"']*["'],\ ?["']([^"']+)["']\)""",
        r"""\bSecretStr\(["']([^"']+)""",
        rf"""\becho{_GAP}(?:-n{_GAP})?({_WORD}+)["']?\ ?\|.{{0,200}}--password-stdin""",
        rf"\bredis-cli\b.{{0,200}}?-a{_GAP}({_WORD}+)",
        rf"""\bcurl\b.{{0,200}}?(?:-u|--user){_GAP}[^\s:"']*:({_WORD}+)""",
    )
]
_IF_RANDOM = [
    lazy_pattern(each, re.VERBOSE)
    for each in (
        rf"\b((?:{_ISSUERS})(?![\w.]{{0,60}}-\d+\.\d+\.)[\w.-]{{16,}})",  # no package's version
        r"://([\w.~%-]{16,500})@",
        r"(?:://|url:\ )[\w./:-]{0,200}?(?<![\w-])(?:web)?hooks?\w{0,2}(?:\.[\w.-]+)?/"
        r"(?!commit/|tree/|blob/)([\w/@%.-]+)",
        r"(?i:\bbearer\ |authorization[\"']?:\ ?[\"']?|[?&](?:code|appid)=)([\w.+/=~%-]+)",
        rf"\b(?:wandb|huggingface-cli|neptune|comet){_GAP}login{_GAP}(?:--\w+{_GAP})?([\w-]+)",
    )
]
# A word that stands alone, perhaps cut short by pytest: no part of a path, and no mangled symbol.
_LONG_WORD = lazy_pattern(
    r"(?<![\w/\\+.-])(?!_[ZR]|__Z|ZN\d)(?:[\w+-]|\.\.\.){24,256}+(?![\w/+-]|\.\w|::)"
)
_PRIVATE_KEY = lazy_pattern(
    r"-----BEGIN[A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----)[\s\S]){0,16000})"
)
_KEY_MATERIAL = lazy_pattern(
    r"(?:(?<=\\n)|(?<![\\\w.:-]))(?:[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/=]{4,}(?=\\n|\r?\n|\Z))"
)


def by_shape(line: str) -> Iterator[Span]:
    for pattern in _CERTAIN:
        found = pattern.finditer(line)
        yield from (e.span(1) for e in found if e[1][0] not in "$*{<" or looks_random(e[1]))
    for pattern in _IF_RANDOM:
        yield from (each.span(1) for each in pattern.finditer(line) if looks_random(each[1]))
    yield from (each.span() for each in _LONG_WORD.finditer(line) if is_generated_key(each[0]))


def private_keys(text: str) -> Iterator[Span]:
    """Each line of a key, less whatever CI put before it."""
    for key in _PRIVATE_KEY.finditer(text):
        yield from (each.span() for each in _KEY_MATERIAL.finditer(text, *key.span(1)))
