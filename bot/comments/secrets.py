"""Hides the credentials that a log lets slip, before Sheriff repeats them."""

import re
from collections.abc import Iterable

_MASK = "***"
_SHORTEST = 8
_TOKENS = re.compile(
    r"""\b(?:gh[pousr]_|github_pat_)[\w.-]{20,}         # GitHub
      | \b(?:hf_|npm_)[A-Za-z0-9]{30,}
      | \b(?:pypi-|glpat-|xox[a-z]-|sk-)[\w-]{20,}
      | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b | \bAIza[\w-]{35}
      | (?<![\w-])eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,} # JSON web tokens
      | -----BEGIN[A-Z ]{0,20}PRIVATE\ KEY-----[\s\S]*?(?:-----END[A-Z ]{0,40}-----|\Z)""",
    re.VERBOSE,
)
_NAMED = re.compile(
    r"""( ://[^\s/:@]{0,100}:(?=[^\s/@]{1,500}@)
        | (?i:authorization["']?:\ ?["']?(?:bearer|basic|token)\ )
        | (?i:[?&](?:sig|x-amz-signature|x-amz-security-token|token|access_token)=)
        | (?:TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY)["']?\ ?[=:]\ ?["']?(?=[^\s"']{6})
        | (?i:(?:password|secret|api[_-]?key|(?:auth|access)[_-]?token)=["']?)(?=[^\s"']{6})
        ) [^\s@&"']+""",
    re.VERBOSE,
)


def masked(text: str, known: Iterable[str] = ()) -> str:
    """`known` secrets are hidden whatever their shape, unless so short as to be in every text."""
    for secret in known:
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, _MASK)
    return _NAMED.sub(rf"\1{_MASK}", _TOKENS.sub(_MASK, text))
