"""What `confirm` and `fix` share: their options, and the progress of their runs."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import click
from pydantic import ValidationError
from rich.console import Console

from bot.config.runners import Runner
from bot.confirm import local
from bot.confirm.probe.model import DeviceKind, Framework, Request, Run
from bot.errors import BadInput
from bot.git.repository import Repository
from bot.history.revisions import merge_base_of

_RUNS_TO_NARROW = 400
_OPTIONS = (
    click.option(
        "--base",
        required=True,
        metavar="REV",
        help="What the change is compared with: its merge base with this.",
    ),
    click.option("--head", required=True, metavar="REV", help="The commit under suspicion."),
    click.option("--repo", default=".", metavar="DIR", type=Path, help="The repository."),
    click.option(
        "--test",
        "tests",
        multiple=True,
        metavar="ID",
        help="A test, as a log names it. With none, the suite at head finds them.",
    ),
    click.option(
        "--device",
        type=click.Choice(get_args(DeviceKind), case_sensitive=False),
        help="Insist on this device.",
    ),
    click.option(
        "--python",
        metavar="EXE",
        help="The interpreter that runs the tests. [default: Sheriff's own]",
    ),
    click.option(
        "--timeout",
        default=600.0,
        metavar="S",
        type=click.FloatRange(0, 86_400, min_open=True),
        show_default=True,
        help="Seconds for one run.",
    ),
    click.option("--bisect", is_flag=True, help="Find the commit that is to blame."),
    click.option("--keep-tests", is_flag=True, help="Run older commits with head's test files."),
    click.option("--narrow", is_flag=True, help="Find the lines that are to blame."),
    click.option("--base-python", metavar="EXE", help="An interpreter with the base's packages."),
    click.option("--args", default="", metavar="TEXT", help="Further arguments for the test tool."),
    click.option("--error", metavar="LINE", help="Count only failures like this line of CI's log."),
    click.option("--setup", metavar="SCRIPT", help="Shell commands that build each commit."),
    click.option(
        "--framework",
        type=click.Choice(get_args(Framework)),
        help="The test tool. [default: pytest if installed, else unittest]",
    ),
    click.option(
        "--command", metavar="TEMPLATE", help="How to run one test, with $test for its name."
    ),
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
)


def run_options(command: Callable[..., int]) -> Callable[..., int]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def read_options(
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
) -> tuple[Repository, Request, Runner]:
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
    return repository, request, runner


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
def showing_progress() -> Iterator[Callable[[local.Progress], None]]:
    """On standard error: a line for each finished run, and on a terminal, the one under way."""
    console, shown = Console(stderr=True, highlight=False, markup=False), 0

    def show(progress: local.Progress) -> None:
        nonlocal shown
        shown = min(shown, len(progress.observations))  # each step of a fix starts with none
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
    variant = "  (base's packages)" * run.variant.base_python + "  (patched)" * bool(
        run.variant.patch
    )
    return f"{run.commit[:7]}  {what:<11}{variant}"
