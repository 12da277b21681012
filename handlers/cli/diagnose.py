"""`sheriff diagnose`."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bot.diagnosis.diagnose import combine, read, with_blame
from bot.diagnosis.finding import Diagnosis, Finding
from bot.errors import BadInput
from bot.logs.failure import Reading
from bot.logs.streams import check_size
from handlers.cli._diagnosis_text import printable, render

if TYPE_CHECKING:
    from bot.serverless.pull_requests import PullDiagnosis

_SCHEMES = ("https://", "http://")


@click.command()
@click.argument("files", metavar="FILE|URL...", nargs=-1, required=True)
@click.option("--repo", type=Path, metavar="DIR", help="The git repository.  [default: .]")
@click.option("--base", metavar="REV", help="Blame a line of the change since it left this.")
@click.option("--head", metavar="REV", help="The commit that failed.  [default: HEAD]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a job summary.")
def diagnose(
    files: tuple[str, ...],
    repo: Path | None,
    base: str | None,
    head: str | None,
    as_json: bool,
    markdown: bool,
) -> None:
    """Explain why a CI job failed.

    Each FILE is a log, a JUnit report, a folder, .gz, .tar.gz or .zip of them, or - for
    standard input.
    A URL is that of a job, a run or a pull request on GitHub, and needs GITHUB_TOKEN.
    A pull request is compared with its base.
    """
    if as_json and markdown:
        raise BadInput("Give --json or --markdown, not both.")
    if base is None and (repo or head):
        raise BadInput("--repo and --head need --base, the commit before the change.")
    compared = _compared_with_base(files[0]) if len(files) == 1 and base is None else None
    diagnosis = compared.diagnosis if compared else combine(_read_all(files))
    outcomes = compared.outcomes if compared else ()
    if base is not None:
        diagnosis = _blamed(diagnosis, repo or Path(), base, head or "HEAD")
    for note in diagnosis.notes:
        click.echo(f"sheriff: {printable(note)}", err=True)
    if markdown:
        from handlers.cli._diagnosis_markdown import as_markdown  # Jinja is slow to load

        click.echo(compared.comment if compared else as_markdown(diagnosis))
    elif as_json:
        click.echo(json.dumps(_as_json(diagnosis, outcomes), indent=2))
    else:
        click.echo(render(diagnosis, compared.title if compared else None, outcomes))


def _compared_with_base(url: str) -> "PullDiagnosis | None":
    """If the address is a pull request's, and its CI has failed."""
    if not url.startswith(_SCHEMES):
        return None
    from bot.github import links

    if (link := links.parse(url)) is None or link.kind != "pull":
        return None
    from bot.serverless.pull_requests import diagnose_pull  # it loads most of Sheriff

    try:
        return diagnose_pull(link)
    except BadInput as refusal:
        raise BadInput(f"{printable(url)}: {refusal}") from None


def _read_all(files: Iterable[str]) -> list[Reading]:
    """One bad file does not hide what the others say."""
    readings, refusals = [], []
    for file in dict.fromkeys(files):
        source = "standard input" if file == "-" else click.format_filename(file)
        try:
            readings += _read(file, source)
        except BadInput as refusal:
            refusals.append(f"{source}: {refusal}")
    if not readings:
        raise BadInput(printable("; ".join(refusals[:10])))
    return [*readings, Reading(notes=tuple(refusals))]


def _read(file: str, source: str) -> list[Reading]:
    if file.startswith(_SCHEMES):
        from bot.evidence.urls import read_url  # PyGithub is slow to load

        return read_url(file)
    try:
        if file != "-":
            if Path(file).is_dir():
                return _read_folder(Path(file))
            check_size(Path(file).stat().st_size)
        with click.open_file(file, "rb") as stream:
            return read(stream, source=source)
    except OSError as error:
        raise BadInput(error.strerror or str(error)) from None


def _read_folder(folder: Path) -> list[Reading]:
    from bot.logs.members import files_in  # start-up time counts, and most arguments are files

    if not (files := files_in(folder)):
        raise BadInput("the folder holds no log or report")
    return _read_all("./-" if str(file) == "-" else str(file) for file in files)


def _blamed(diagnosis: Diagnosis, folder: Path, base: str, head: str) -> Diagnosis:
    from bot.git.repository import Repository  # GitPython takes longer to load than a log to read
    from bot.history.revisions import merge_base_of

    repository = Repository.open(folder)
    base, head = merge_base_of(repository, base, head), repository.resolve(head)
    source = partial(repository.read_text, head)
    return with_blame(diagnosis, repository.diff(base, head), source, presumed_guilty=True)


def _as_json(diagnosis: Diagnosis, outcomes: Sequence[str]) -> dict[str, Any]:
    return {
        "findings": [_finding_as_json(*each) for each in zip_longest(diagnosis.findings, outcomes)],
        "flaky_tests": diagnosis.flaky_tests,
        "totals": diagnosis.totals and vars(diagnosis.totals),
        "notes": diagnosis.notes,
    }


def _finding_as_json(finding: Finding, outcome: str | None) -> dict[str, Any]:
    return {
        "cause": finding.cause,
        "title": finding.title,
        "headline": finding.headline,
        "source": finding.failures[0].source,
        "line": finding.failures[0].line,
        "evidence": [*finding.evidence, *finding.other_headlines[:2]],
        "tests": finding.tests,
        "sources": finding.sources,
        "advice": finding.advice,
        "blame": finding.blame and vars(finding.blame),
        "attribution": outcome,
    }
