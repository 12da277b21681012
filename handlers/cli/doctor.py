"""`sheriff doctor`."""

import json
import os
import textwrap
from collections.abc import Iterator

import click

from bot.doctor.report import DoctorFinding, DoctorReport
from bot.masking import masked
from handlers.cli._diagnosis_text import printable

_WIDTH = 100
_MARKS = {
    "ok": click.style("ok  ", fg="green"),
    "warning": click.style("warn", fg="yellow"),
    "problem": click.style("FAIL", fg="red", bold=True),
    "skipped": click.style("skip", dim=True),
}


@click.command()
@click.option(
    "--device",
    "labels",
    multiple=True,
    metavar="LABEL",
    help="This machine has the device of the local runner with this name: check it.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def doctor(labels: tuple[str, ...], as_json: bool) -> int:
    """Check the whole set-up, and say how to fix what is wrong.

    It changes nothing. Exits 1 if something must be fixed; warnings don't count.
    """
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # or, with no git, the import would fail
    from bot.doctor.examine import examine

    report = examine(os.environ, labels)
    click.echo(_as_json(report) if as_json else "\n".join(_lines(report)))
    return int(not report.healthy)


def _shown(report: DoctorReport) -> Iterator[tuple[str, DoctorFinding]]:
    for subject, findings in report.findings.items():
        for each in findings:
            text, fix = (masked(part or "", report.secrets) for part in (each.text, each.fix))
            yield subject, DoctorFinding(each.state, text, fix or None)


def _as_json(report: DoctorReport) -> str:
    checks = [{"subject": subject, **vars(finding)} for subject, finding in _shown(report)]
    return json.dumps({"healthy": report.healthy, "checks": checks}, indent=2)


def _lines(report: DoctorReport) -> Iterator[str]:
    column = min(max(map(len, report.findings)), 24) + 2
    indent = " " * (column + 6)
    for subject, finding in _shown(report):
        first, *rest = _wrapped(finding.text, len(indent))
        yield f"{_MARKS[finding.state]}  {subject + ' ':{column}}{first}"
        fix = _wrapped(f"→ {finding.fix}", len(indent), hanging="  ") if finding.fix else []
        yield from (indent + line for line in rest + fix)
    problems, warnings = report.count("problem"), report.count("warning")
    verdict = f"{_counted(problems, 'problem')} to fix" if problems else "Nothing must be fixed"
    yield f"\n{verdict}; {_counted(warnings, 'warning')}."


def _wrapped(text: str, indent: int, hanging: str = "") -> list[str]:
    """A link is never broken."""
    wrapper = textwrap.TextWrapper(
        _WIDTH - indent, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(printable(" ".join(text.split()))) or [""]


def _counted(number: int, noun: str) -> str:
    return f"{number or 'no'} {noun}{'s' * (number != 1)}"
