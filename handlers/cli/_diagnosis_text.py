"""A diagnosis, for a person at a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from click import style

from bot.diagnosis.finding import Diagnosis, Finding

_MAX_FINDINGS = 5
_MAX_NAMES = 5
_MAX_QUOTE = 240
_WIDTH = 100
_LABEL = 9


def render(diagnosis: Diagnosis, verdict: str | None = None, outcomes: Sequence[str] = ()) -> str:
    """A pull request has a verdict, and an outcome for each finding."""
    findings = diagnosis.findings
    parts = [style(verdict, bold=True)] if verdict else []
    for finding, outcome in islice(zip_longest(findings, outcomes), _MAX_FINDINGS):
        parts.append("\n".join(_finding(finding, outcome)))
    if len(findings) > _MAX_FINDINGS:
        parts.append(f"And {len(findings) - _MAX_FINDINGS} more, which --json lists.")
    if not findings:
        parts.append("No failure found.")
    if diagnosis.flaky_tests:
        parts.append("\n".join(["Passed on a retry", *_names("Tests", diagnosis.flaky_tests)]))
    if totals := diagnosis.totals:
        parts.append(", ".join(f"{name}: {n}" for name, n in vars(totals).items()).capitalize())
    return "\n\n".join(parts)


def printable(text: str) -> str:
    """Shows the characters that a terminal would obey, in place of obeying them."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text.expandtabs(4))


def _heads(line: str, headline: str) -> bool:
    """Whether this line is the headline, or the first of those that it is joined from."""
    start = line.removeprefix("E ").strip()
    return line.endswith(headline) or headline.startswith(f"{start} ")


def _finding(finding: Finding, outcome: str | None) -> Iterator[str]:
    first = finding.failures[0]
    title = style(printable(finding.title), fg="red", bold=True)
    yield f"{title}  {style(f'{printable(first.source)}:{first.line}', dim=True)}"
    for line in textwrap.dedent("\n".join(finding.evidence)).split("\n"):
        quote = printable(line[:_MAX_QUOTE]) + ("…" if len(line) > _MAX_QUOTE else "")
        yield f"  > {style(quote, bold=True)}" if _heads(line, first.headline) else f"  | {quote}"
    yield from _names("Also", finding.other_headlines)
    yield from _names("Tests", finding.tests)
    if len(finding.sources) > 1:
        yield from _names("Seen in", finding.sources)
    if outcome:
        yield from _field("Verdict", [outcome.replace("-", " ").capitalize()])
    if outcome not in (None, "new", "unknown"):
        return  # the advice is for whoever is to blame
    if blame := finding.blame:
        yield from _field("Blame", [printable(f"{blame.file}:{blame.line}: {blame.reason}")])
    advice = printable(" ".join(finding.advice.split()))
    yield from _field("Advice", textwrap.wrap(advice, _WIDTH - _LABEL - 2, break_on_hyphens=False))


def _names(label: str, names: Sequence[str]) -> Iterator[str]:
    shown = [printable(name[:_MAX_QUOTE]) for name in names[:_MAX_NAMES]]
    rest = len(names) - len(shown)
    return _field(label, [*shown, f"and {rest} more"] if rest else shown)


def _field(label: str, lines: Sequence[str]) -> Iterator[str]:
    for number, line in enumerate(lines):
        yield f"  {style(('' if number else label).ljust(_LABEL), dim=True)}{line}"
