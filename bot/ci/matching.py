"""Whether two failures, from different runs, are the same."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.ci.errors import Match, match_lines, signature, wording
from bot.lazy_pattern import lazy_pattern
from bot.logs.failure import Failure

CATCH_ALLS = (None, "assertion")  # causes that say too little to show that two failures are one

# With no test to pin them to, any two of these look alike.
_LOOKALIKES = ("timeout", "crash", "host-out-of-memory")
_COMPLAINT = lazy_pattern(
    r"(?i)err|fail|fatal|exception|panic|denied|invalid|missing|n[o']t\b|\bno\b|unable"
)
# Lines that only name what failed, or say where to find out why.
_NO_REASON = lazy_pattern(
    r"(?i:\b(?:see|check|refer to|details in|written to|saved (?:in|to))\b.*"
    r"(?:\blogs?\b|\.(?:txt|out|xml|html)\b))"
    r"|^(?:FAILED|ERROR|FAIL:) \S+(?:\[.*\])?(?: - \.\.\.)?$|^FAILED CONSISTENTLY"
    r"|^\S+ +(?:FAILED|TIMEOUT)\b.* in [\d.]+s|^\d+/\d+ .* FAIL |\.\.\.Failed$"
    r"|\*\*\*(?:Failed|Not Run)|^\d+ - .* \(Failed\)"
    r"|^\[ +FAILED +\] |^--- FAIL: \S+ \(|\.\.\. FAILED$"
)
_ONLY_THAT_IT_FAILED = lazy_pattern(
    r"(?i)\W*(?:(?:error|fatal)\W+)?(?:(?:could not|failed to|unable to) (?:build|compile|run)"
    r"[a-z ]*|[a-z ]+ (?:has |have )?failed)\W*"
)
_VARIES_IN_AN_ID = lazy_pattern(
    r"0x[0-9a-fA-F]{6,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|/tmp/[^\]]*"
)
_ERROR_TYPE = lazy_pattern(r"(?:FAILED \S+ - )?(?:(assert)\b|([\w.]+)(?::|$))")


@dataclass(frozen=True)
class Difference:
    """The first line in which two failures differ. The other may have none like it."""

    here: str
    there: str | None


def fingerprint(failure: Failure) -> str | None:
    """A short key to look a failure up by, which any that are `SAME` share. None if generic."""
    from hashlib import sha256  # OpenSSL is slow to load, and `sheriff diagnose` needs none

    if (shape := signature(failure.headline)) is None:
        return None
    return sha256(f"{failure.test or ''}\n{shape}".encode(errors="replace")).hexdigest()[:16]


def says_anything(failure: Failure, cause: str | None) -> bool:
    """False for `exit code 1`, a crash in no known test, or a step's mere last words."""
    only_last_words = cause is None and not _COMPLAINT.search(failure.headline)
    nameless = not failure.test and (cause in _LOOKALIKES or only_last_words)
    return not nameless and signature(failure.headline) is not None


def is_vague(failure: Failure) -> bool:
    """Whether two failures could both say just this, and yet have different causes."""
    headline = failure.headline
    if signature(headline) is None:
        return True
    if failure.test and failure.reader in ("pytest", "unittest", "junit"):
        return headline.startswith(("FAILED ", "ERROR ")) and (
            headline.endswith("...") or " - " not in headline
        )
    lone = all(line.strip() == headline or signature(line) is None for line in failure.detail)
    return bool(_NO_REASON.search(headline) or (lone and _ONLY_THAT_IT_FAILED.fullmatch(headline)))


def stable_id(test: str | None) -> str | None:
    """A test's id, less any address or temporary name among its parameters."""
    return test and _VARIES_IN_AN_ID.sub("…", test)


def cause_key(failure: Failure, cause: str | None) -> str:
    """What the failures that one fault would explain have in common, whatever their tests."""
    return wording(failure.headline) if cause in CATCH_ALLS else str(cause)


def match(one: Failure, other: Failure) -> Match:
    """`SAME` if all that `one` says, `other` says too."""
    if stable_id(one.test) != stable_id(other.test):
        return Match.DIFFERENT
    if not (is_vague(one) or difference(one, other)):
        return Match.SAME
    if wording(one.headline) == wording(other.headline):
        return Match.SIMILAR
    of_one_type = one.test and _error_type(one) == _error_type(other) is not None
    return Match.SIMILAR if of_one_type else Match.DIFFERENT


def difference(one: Failure, other: Failure) -> Difference | None:
    if one.hidden != other.hidden or match_lines(one.headline, other.headline) is not Match.SAME:
        return Difference(one.headline, other.headline)
    return _in_detail(one.detail, other.detail) if other.detail else None


def _in_detail(here: Sequence[str], there: Sequence[str]) -> Difference | None:
    """Each line needs one of its own there, in any order."""
    unused = defaultdict(list)
    for line in there:
        unused[wording(line)].append(line)
    for line in here:
        alike = unused[wording(line)]
        same = next((each for each in alike if match_lines(line, each) is Match.SAME), None)
        if same is None:
            return Difference(line, alike[0] if alike else None)
        alike.remove(same)
    return None


def _error_type(failure: Failure) -> str | None:
    found = _ERROR_TYPE.match(failure.headline)
    return found and ("AssertionError" if found[1] else found[2])
