"""`sheriff fix`: look for a patch for a local repository's failing tests, and prove it."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

from bot.config.environment import config_file, model_key
from bot.config.file import load_config
from bot.fix.proof import LocalSteps
from bot.fix.search import Attempt, Fix, check_fixable, find_fix
from bot.language_model.client import LanguageModel
from handlers.cli._runs import read_options, run_options, showing_progress
from handlers.cli._signals import exit_on_sigterm

_SOURCES = {
    "mechanical": "a mechanical fix",
    "skip": "a capability check, which skips and repairs nothing",
    "model": "a language model's patch, so review it",
    "undo": "undoing hunks of the change, which is no repair",
}


@click.command()
@run_options
def fix(as_json: bool, **options: Any) -> int:
    """Look for a patch that makes the failing tests pass, and prove it by running them.

    Prints the patch, which `git apply` takes, and exits 1 if there is none. The work tree is left
    alone. A language model is asked only if SHERIFF_CONFIG names a file that sets one.
    """
    exit_on_sigterm()
    repository, request, runner = read_options(**options)
    check_fixable(request, runner)
    model = _model()
    with showing_progress() as show:
        found = find_fix(repository, request, LocalSteps(repository, runner, show), model)
    if as_json:
        click.echo(json.dumps(_as_json(found), indent=2))
    else:
        for line in _for_a_person(found):
            click.echo("".join(char if char.isprintable() else " " for char in line), err=True)
        click.echo(found.proved.patch.encode() if found.proved else b"", nl=False)
    return int(not found.proved)


def _model() -> LanguageModel | None:
    """Never from ./config.yaml, which is the project's own, and could send the key anywhere."""
    settings = load_config(path).model if (path := config_file(os.environ)) else None
    return LanguageModel(settings, model_key(os.environ)) if settings else None


def _as_json(fix: Fix) -> dict[str, object]:
    def described(attempt: Attempt) -> dict[str, object]:
        refusal = attempt.outcome.refusal
        return {"source": attempt.source, "description": attempt.description, "refusal": refusal}

    found, proved = fix.found, fix.proved
    return {
        "patch": proved and proved.patch,
        "source": proved and proved.source,
        "runs": {"head": asdict(found.head), "patched": asdict(fix.patched)},
        "description": proved and proved.description,
        "tests": fix.tests,
        "skipped": proved.guarded if proved else (),
        "still_failing": fix.still_failing,
        "files": proved.outcome.files if proved else (),
        "device": found.device and found.device.kind,
        "tried": list(map(described, fix.refused)),
        "reasons": [found.obstacle] if found.obstacle else fix.notes,
    }


def _for_a_person(fix: Fix) -> Iterator[str]:
    found, proved = fix.found, fix.proved
    yield f"Proved: {_SOURCES[proved.source]}" if proved else "No proved fix"
    counts = [f"{found.head.failed}/{found.head.runs} runs fail at head"] * bool(fix.tests)
    if proved:
        outcome = "pass" if fix.patched.runs else "are skipped"
        counts.append(f"{found.passes}/{found.passes} {outcome} with the patch")
    facts = {
        "Tests": fix.tests,
        "Patch": [proved.description] if proved else [],
        "Evidence": [", and ".join(counts) + f", on {found.device}."] if counts else [],
        "No worse": proved.outcome.files if proved else [],
        "Not fixed": fix.still_failing,
        "Refused": [f"{each.description} {each.outcome.refusal}" for each in fix.refused],
        "Why": [found.obstacle] if found.obstacle else fix.notes,
    }
    yield ""
    for label, values in facts.items():
        yield from (f"{'' if n else label:<11}{value}" for n, value in enumerate(values))
    if proved:
        yield ""
