"""`sheriff confirm`: run tests at two commits of a local repository, and say who is to blame."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click
from rich.console import Console
from rich.text import Text

from bot.confirm import local
from bot.confirm.judge import Confirmation
from bot.confirm.probe.model import Verdict
from bot.git.repository import Repository
from handlers.cli._runs import read_options, run_options, showing_progress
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


@click.command()
@run_options
def confirm(as_json: bool, **options: Any) -> int:
    """Prove or disprove that a change breaks tests, by running them.

    Exits 1 if the change is to blame. The work tree is left alone.
    """
    exit_on_sigterm()
    repository, request, runner = read_options(**options)
    with showing_progress() as show:
        confirmation = local.confirm(repository, request, runner, show)
    if as_json:
        click.echo(json.dumps(_as_json(confirmation), indent=2))
    else:
        console = Console(soft_wrap=True)
        for line in _for_a_person(confirmation, repository):
            console.print(line)
    return int(confirmation.blames)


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
