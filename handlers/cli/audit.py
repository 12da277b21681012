"""`sheriff audit`: list a local repository's tests at two commits, and say what went missing."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from bot.audit import run
from bot.audit.compare import AuditPlan
from bot.audit.findings import Findings, Loss, UncheckedFiles, ids_of
from bot.audit.scope import MOST_FILES, scope_of
from bot.config.runners import Runner
from bot.confirm.probe.test_inventory.model import SIMULATED
from bot.errors import BadInput
from bot.git.repository import Repository
from bot.history.revisions import merge_base_of
from handlers.cli._signals import exit_on_sigterm

_SHOWN = 20


@click.command()
@click.option(
    "--base",
    required=True,
    metavar="REV",
    help="What the change is compared with: its merge base with this.",
)
@click.option("--head", required=True, metavar="REV", help="The commit after it.")
@click.option("--repo", default=".", metavar="DIR", type=Path, help="The repository.")
@click.option(
    "--devices",
    default=",".join(SIMULATED),
    metavar="LIST",
    show_default=True,
    help="The devices to simulate. The CPU is always checked.",
)
@click.option(
    "--python", metavar="EXE", help="The interpreter that runs the tests. [default: Sheriff's own]"
)
@click.option(
    "--max-files",
    default=MOST_FILES,
    metavar="N",
    type=click.IntRange(1),
    show_default=True,
    help="Past this many test files, check only those that changed.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def audit(
    base: str,
    head: str,
    repo: Path,
    devices: str,
    python: str | None,
    max_files: int,
    as_json: bool,
) -> int:
    """Find the tests that a change breaks, hides, removes or skips, with no GPU.

    Exits 1 on any problem. It imports the tests of both commits; the work tree is left alone.
    """
    exit_on_sigterm()
    simulated, repository = _devices(devices), Repository.open(repo)
    base, head = merge_base_of(repository, base, head), repository.resolve(head)
    if python and "/" in python:
        python = str(Path(python).expanduser().absolute())
    plan = AuditPlan(base, head, scope_of(repository, base, head, max_files), simulated)
    findings = run.audit(repository, plan, Runner(name="cli", sandbox="none", python=python))
    if as_json:
        click.echo(json.dumps(_as_json(findings), indent=2))
    else:
        colour = "red" if findings.has_problems else "green" if findings.is_complete else "yellow"
        click.secho(findings.summary, fg=colour, bold=True)
        for line in _for_a_person(findings):
            click.echo("".join(char if char.isprintable() else " " for char in line))
    return int(findings.has_problems)


def _devices(listed: str) -> tuple[str, ...]:
    names = listed.lower().replace(",", " ").split()
    if unknown := [name for name in names if name not in ("cpu", *SIMULATED)]:
        raise BadInput(
            f"Can't simulate {unknown[0]!r}. Choose from {', '.join(SIMULATED)}; ROCm is cuda."
        )
    return tuple(device for device in SIMULATED if device in names)


def _as_json(findings: Findings) -> dict[str, object]:
    def by_file(gaps: tuple[UncheckedFiles, ...]) -> list[dict[str, str]]:
        return [{"file": file, "reason": gap.reason} for gap in gaps for file in gap.files]

    return {
        "summary": findings.summary,
        "collisions": [
            {
                "name": c.name,
                "device": c.device,
                "sites": [*map(str, c.sites)],
                "class": c.owner,
                "generator": c.generator,
            }
            for c in findings.collisions
        ],
        "shadowed": list(dict.fromkeys(shadow.id for shadow in findings.shadowed)),
        "removed": ids_of(findings.removed),
        "newly_skipped": ids_of(findings.newly_skipped),
        "newly_expected_to_fail": ids_of(findings.newly_expected_to_fail),
        "hidden_failures": {s.ids[0]: s.hides for s in findings.newly_skipped if s.hides},
        "broken": by_file(findings.broken),
        "unchecked": by_file(findings.unchecked),
        "uncompared": by_file(findings.uncompared),
        "counts": [asdict(count) for count in findings.counts],
        "files": findings.files,
        "left_out": findings.left_out,
    }


def _for_a_person(findings: Findings) -> Iterator[str]:
    for title, lines in _sections(findings).items():
        if lines:
            yield from ("", title, *(f"  {line}" for line in lines[:_SHOWN]))
        if len(lines) > _SHOWN:
            yield f"  and {len(lines) - _SHOWN:,} more, which --json lists"
    if findings.counts:
        yield from ("", f"{'Device':<18}{'Tests':<18}Skipped")
    for count in findings.counts:
        device = count.device + (" (simulated)" if count.device != "cpu" else "")
        tests = f"{count.before} -> {count.after}"
        yield f"{device:<18}{tests:<18}{count.skipped_before} -> {count.skipped_after}"
    if findings.left_out:
        yield from ("", f"Raise --max-files to check the other {findings.left_out:,} too.")
    if findings.files:
        yield ""
        yield "Not seen: tests generated only where there is a GPU, and skips decided at run time."


def _sections(findings: Findings) -> dict[str, list[str]]:
    def by_file(gaps: tuple[UncheckedFiles, ...]) -> list[str]:
        return [f"{file}  {gap.reason}" for gap in gaps for file in gap.files]

    def by_test(losses: tuple[Loss, ...]) -> list[str]:
        return [f"{id}  {loss.reason}".rstrip() for loss in losses for id in loss.ids]

    skips = findings.newly_skipped
    return {
        "Names that collide, so that the file fails to import on that device:": [
            f"{c.name} on {c.device}  generated from {c.sites[0]}"
            f"{c.generator and f' in {c.generator}'}, defined at {c.sites[1]}"
            for c in findings.collisions
        ],
        "No longer imports:": by_file(findings.broken),
        "Hidden by a later definition:": [
            f"{s.id}  line {s.hidden.line}, hidden by line {s.by.line}" for s in findings.shadowed
        ],
        "No longer collected:": ids_of(findings.removed),
        "Newly skipped:": by_test(skips),
        "Newly expected to fail:": by_test(findings.newly_expected_to_fail),
        "These skips hide a plain failure. Use xfail or expectedFailure, which notice a fix:": [
            f"{skip.ids[0]}  {skip.hides}" for skip in skips if skip.hides
        ],
        "Not checked:": by_file(findings.unchecked),
        "Not compared:": by_file(findings.uncompared),
    }
