"""`sheriff confirm`: run tests at two commits of a local repository, and say who is to blame."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import get_args

import click
from pydantic import ValidationError
from rich.console import Console
from rich.text import Text

from bot.config.runners import Runner
from bot.confirm import local
from bot.confirm.judge import Confirmation
from bot.confirm.probe.model import DeviceKind, Framework, Request, Run, Verdict
from bot.errors import BadInput
from bot.git.repository import Repository
from bot.history.revisions import merge_base_of
from handlers.cli._signals import exit_on_sigterm

_MEANINGS: dict[Verdict, str] = {
    "regression": "the change breaks this",
    "new-test-fails": "the change adds a test that fails",
    "environment": "the same commit passes with other packages",
    "fixed": "the change fixes this",
    "pre-existing": "this already fails without the change",
    "flaky": "this fails some of the time, and not because of the change",
    "not-reproduced": "this does not fail here",
    "needs-device": "only other hardware can tell",
    "inconclusive": "the runs neither blame nor clear the change",
}
_SHOWN = 10
_RUNS_TO_NARROW = 400


@click.command()
@click.option(
    "--base",
    required=True,
    metavar="REV",
    help="What the change is compared with: its merge base with this.",
)
@click.option("--head", required=True, metavar="REV", help="The commit under suspicion.")
@click.option("--repo", default=".", metavar="DIR", type=Path, help="The repository.")
@click.option(
    "--test",
    "tests",
    multiple=True,
    metavar="ID",
    help="A test, as a log names it. With none, the suite at head finds them.",
)
@click.option(
    "--device",
    type=click.Choice(get_args(DeviceKind), case_sensitive=False),
    help="Insist on this device.",
)
@click.option(
    "--python", metavar="EXE", help="The interpreter that runs the tests. [default: Sheriff's own]"
)
@click.option(
    "--timeout",
    default=600.0,
    metavar="S",
    type=click.FloatRange(0, 86_400, min_open=True),
    show_default=True,
    help="Seconds for one run.",
)
@click.option("--bisect", is_flag=True, help="Find the commit that is to blame.")
@click.option("--keep-tests", is_flag=True, help="Run older commits with head's test files.")
@click.option("--narrow", is_flag=True, help="Find the lines that are to blame.")
@click.option("--base-python", metavar="EXE", help="An interpreter with the base's packages.")
@click.option("--args", default="", metavar="TEXT", help="Further arguments for the test tool.")
@click.option("--error", metavar="LINE", help="Count only failures like this line of CI's log.")
@click.option("--setup", metavar="SCRIPT", help="Shell commands that build each commit.")
@click.option(
    "--framework",
    type=click.Choice(get_args(Framework)),
    help="The test tool. [default: pytest if installed, else unittest]",
)
@click.option("--command", metavar="TEMPLATE", help="How to run one test, with $test for its name.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def confirm(
    base: str,
    head: str,
    repo: Path,
    tests: tuple[str, ...],
    device: DeviceKind | None,
    python: str | None,
    timeout: float,
    bisect: bool,
    keep_tests: bool,
    narrow: bool,
    base_python: str | None,
    args: str,
    error: str | None,
    setup: str | None,
    framework: Framework | None,
    command: str | None,
    as_json: bool,
) -> int:
    """Prove or disprove that a change breaks tests, by running them.

    Exits 1 if the change is to blame. The work tree is left alone.
    """
    exit_on_sigterm()
    repository = Repository.open(repo)
    runner = _runner(
        python=_from_here(python),
        setup=setup,
        framework=framework,
        command=command,
        timeout_seconds=timeout,
        **({"max_runs": _RUNS_TO_NARROW} if narrow else {}),
    )
    request = Request(
        merge_base_of(repository, base, head),
        head,
        tests,
        error,
        device=device,
        bisect=bisect,
        args=_words(args),
        keep_tests=keep_tests,
        narrow="yes" if narrow else "no",
        base_python=_from_here(base_python),
    )
    with _showing_progress() as show:
        confirmation = local.confirm(repository, request, runner, show)
    if as_json:
        click.echo(json.dumps(_as_json(confirmation), indent=2))
    else:
        console = Console(soft_wrap=True)
        for line in _for_a_person(confirmation, repository):
            console.print(line)
    return int(confirmation.blames)


def _from_here(python: str | None) -> str | None:
    return str(Path(python).expanduser().absolute()) if python and "/" in python else python


def _words(args: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(args))
    except ValueError as mistake:
        raise BadInput(f"Can't read --args: {str(mistake).lower()}.") from None


def _runner(**options: object) -> Runner:
    try:
        return Runner.model_validate({"name": "cli", "sandbox": "none", **options})
    except ValidationError as mistake:
        reason = mistake.errors()[0]["msg"].removeprefix("Value error, ")
        raise BadInput(f"Can't run the tests that way: {reason}.") from None


@contextmanager
def _showing_progress() -> Iterator[Callable[[local.Progress], None]]:
    """On standard error: a line for each finished run, and on a terminal, the one under way."""
    console, shown = Console(stderr=True, highlight=False, markup=False), 0

    def show(progress: local.Progress) -> None:
        nonlocal shown
        for seen in progress.observations[shown:]:
            outcome = ", ".join(dict.fromkeys(result.status for result in seen.results))
            outcome = "unusable" if seen.problem else outcome or str(seen.device)
            console.print(f"{_label(seen.run)}  {seen.seconds:5.1f} s  {outcome}", style="dim")
        shown = len(progress.observations)
        status.update(f"{_label(progress.run)}  {progress.stage}")

    with console.status("starting") as status:
        yield show


def _label(run: Run) -> str:
    is_whole = run.purpose == "compare" and run.scope in ("file", "suite")
    what = f"whole {run.scope}" if is_whole else run.purpose
    return f"{run.commit[:7]}  {what:<11}" + "  (base's packages)" * run.variant.base_python


def _as_json(confirmation: Confirmation) -> dict[str, object]:
    device, failure = confirmation.device, confirmation.failure
    return {
        "verdict": confirmation.verdict,
        "tests": confirmation.tests,
        "cause": confirmation.cause,
        "culprit": confirmation.culprit,
        "device": device and device.kind,
        "runs": {"base": asdict(confirmation.base), "head": asdict(confirmation.head)},
        "reasons": confirmation.reasons,
        "headline": failure and failure.headline,
        "suspects": confirmation.suspects,
        "hardware": device and asdict(device),
        "only_on_device": confirmation.only_on_device,
        "reproduction": confirmation.reproduction,
        "lines": [asdict(each) for each in confirmation.lines] or None,
        "polluter": confirmation.polluter,
        "packages": [asdict(each) for each in confirmation.packages],
    }


def _for_a_person(confirmation: Confirmation, repository: Repository) -> Iterator[Text]:
    verdict = confirmation.verdict
    undecided = verdict in ("inconclusive", "needs-device", "environment")
    colour = "red" if confirmation.blames else "yellow" if undecided else "green"
    yield Text.assemble((verdict, f"bold {colour}"), f": {_MEANINGS[verdict]}\n")
    for label, values in _facts(confirmation, repository).items():
        shown = [value for value in values if value]
        if len(shown) > _SHOWN:
            shown[_SHOWN:] = [f"and {len(shown) - _SHOWN} more"]
        for number, value in enumerate(shown):
            printable = "".join(char if char.isprintable() else " " for char in value)
            yield Text.assemble((f"{'' if number else label:<11}", "bold"), printable)


def _facts(confirmation: Confirmation, repository: Repository) -> dict[str, list[str | None]]:
    def commit(sha: str) -> str:
        return f"{sha[:7]} {repository.commit(sha).subject}"

    request, failure, finding = confirmation.request, confirmation.failure, confirmation.finding
    cpu = {True: "; the CPU passes", False: "; the CPU fails too", None: ""}
    device = confirmation.device
    unsearched = confirmation.blames and not request.commits
    return {
        "Tests": [*confirmation.tests],
        "Error": [failure.headline.removeprefix("E ").strip() if failure else None],
        "Cause": [finding.title if finding and finding.cause else confirmation.cause],
        "Evidence": [*confirmation.reasons],
        "Device": [f"{device}{cpu[confirmation.only_on_device]}" if device else None],
        "Culprit": [
            confirmation.culprit and commit(confirmation.culprit),
            "add --bisect to find it" if unsearched else None,
        ],
        "Suspects": [commit(sha) for sha in confirmation.suspects],
        "Lines": [str(each) for each in confirmation.lines],
        "Polluter": [confirmation.polluter],
        "Packages": [str(each) for each in confirmation.packages],
        "Reproduce": [
            confirmation.reproduction and f"{confirmation.reproduction}  # at {request.head[:7]}"
        ],
    }
