"""Package managers: pip, uv, Poetry, conda, apt, dnf, npm and cargo."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from bot.logs.sighting import Sighting, Weight
from bot.logs.text import Log

_REFUSAL = re.compile(
    r"(?:##\[error\])?\s*(?:"
    r"ERROR: (?:Could not find a version|No matching distribution|Cannot install |Could not install"
    r"|Package '.*' requires a different Python|.* is not a supported wheel|Invalid requirement"
    r"|THESE PACKAGES DO NOT MATCH|Could not open requirements|HTTP error \d)"
    r"|The conflict is caused by:"
    r"|\u00d7 (?:No solution found|Failed to (?:download|fetch))"
    r"|error: (?:Failed to (?:download|fetch)|No solution found)"
    r"|(?:(?:error|critical) +libmamba )?Could not solve for environment specs"
    r"|Because .* (?:depends on|requires) |pyproject\.toml changed significantly"
    r"|(?:PackagesNotFound|Unsatisfiable|LibMambaUnsatisfiable|CondaHTTP)Error|ResolvePackageNotFound"
    r"|E: (?:Unable to locate|Failed to fetch|Package .* has no|Version .* not found|Could not get)"
    r"|The following packages have unmet dependencies:"
    r"|(?:- )?nothing provides |No match(?:ing package to install| for argument): "
    r"|Problem(?: \d+)?: "
    r"|error: Failed build dependencies:"
    r"|npm (?:ERR!|error) (?:ERESOLVE |404 |notarget |network |`npm ci` can only)|ERR_PNPM_\w+ "
    r"|error: (?:failed to select a version|no matching package|failed to (?:get|download) `)"
    r")"
)
_ONLY_A_HEADING = re.compile(r"(?:dependencies|caused by):$")
# uv, cargo and mamba give a tree of reasons, the deepest last.
_REASON = re.compile(r"[\s│]*(?:[├╰]─▶|[├└]─ |Caused by: |cause: )")
_WRAPPED = re.compile(r" {4,}(?!hint: |help: )\w")
# pip installs the packages in spite of this.
_CONFLICT_NOTICE = re.compile(r"\s*ERROR: pip's dependency resolver does not currently take")
_GAVE_UP = re.compile(r"\s*WARNING: Retrying \(Retry\(total=0,.* after connection broken")
_NOT_A_CONFLICT = re.compile(r"(?!.* requires )")
_END = re.compile(r"##\[|\+ |\s*(?:To fix this|\[notice\])")


def read(log: Log) -> Iterator[Sighting]:
    for at, _ in log.find(_CONFLICT_NOTICE):
        yield Sighting.harmless(range(at, log.until(_NOT_A_CONFLICT, at + 1, 100)))
    for at, _ in log.find(_REFUSAL):
        report = range(at, log.until(_END, at + 1, 8))
        headline = at + 1 if _ONLY_A_HEADING.search(log[at]) and log[at + 1] else at
        evidence = log.filled(at, report.stop)
        if at and _GAVE_UP.match(log[at - 1]):  # pip then says that the package does not exist
            headline, report = at - 1, range(at - 1, report.stop)
            evidence = [headline, *evidence]
        said = _with_deepest_reason(log, headline, report.stop)
        yield Sighting(
            headline, report, Weight.FATAL, "installer", None, evidence, 8, headline_lines=said
        )


def _with_deepest_reason(log: Log, at: int, stop: int) -> list[int]:
    """No lines, if the tool gives no such reasons or the next line has one already."""
    reasons = [index for index, _ in log.find(_REASON, at, stop)]
    if not reasons or log[at].endswith(":"):
        return []
    rest = takewhile(lambda index: _WRAPPED.match(log[index]), range(reasons[-1] + 1, stop))
    return sorted({at, reasons[-1], *islice(rest, 2)})
