"""The real `sheriff audit` against each scenario's truth, and against plain collection's time.

Usage: python -m benchmarks.audit [--rounds N] [NAME...]. Needs the torch extra.
Exits 1 if an answer is wrong, or if an audit takes over 1.5 times as long as
`pytest --collect-only` on the same files in fresh checkouts of both commits.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import click

from bot.git.export import export
from bot.git.repository import Repository
from tests.scenarios import build

NAMES = (
    *("collision", "collision-cuda", "shadowed-test", "vanished-tests"),
    *("bf16-numpy", "flaky", "already-broken"),
)
MOST_RATIO = 1.5


class Stopwatch:
    """Adds up commands' wall time, and their processor time, which a busy machine skews less."""

    def __init__(self) -> None:
        self.wall = self.processor = 0.0

    def run(self, *argv: str, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
        self._add(-1)
        done = subprocess.run(
            [sys.executable, "-m", *argv], cwd=cwd, capture_output=True, text=True, check=False
        )
        self._add(+1)
        return done

    def _add(self, sign: int) -> None:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.wall += sign * time.monotonic()
        self.processor += sign * (usage.ru_utime + usage.ru_stime)


def audit(repo: Path, watch: Stopwatch) -> tuple[int, dict[str, Any]]:
    done = watch.run(
        "handlers.cli", "audit", "--json", f"--repo={repo}", "--base=good", "--head=bad"
    )
    if not done.stdout:
        raise click.ClickException(done.stderr)
    return done.returncode, json.loads(done.stdout)


def collect(repo: Path, files: list[str], watch: Stopwatch) -> None:
    repository = Repository.open(repo)
    for tag in ("good", "bad"):
        with tempfile.TemporaryDirectory() as folder:
            export(repository, repository.resolve(tag), Path(folder))
            watch.run("pytest", "--collect-only", "-q", *files, cwd=Path(folder))


def mistakes(details: dict[str, Any], status: int, answer: dict[str, Any]) -> list[str]:
    collisions = [(name, name.rpartition("_")[2]) for name in details.get("collisions", [])]
    truth = {
        "collisions": collisions,
        "shadowed": details.get("shadowed_tests", []),
        "removed": details.get("removed_tests", []),
        "newly_skipped": details.get("newly_skipped_tests", []),
    }
    found = answer | {"collisions": [(c["name"], c["device"]) for c in answer["collisions"]]}
    wrong = [key for key in truth if found[key] != truth[key]]
    wrong += [key for key in ("broken", "unchecked", "uncompared") if answer[key]]
    return wrong + ["exit status"] * (status != any(truth.values()))


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--rounds", default=3, show_default=True, help="The median ratio counts.")
def main(names: tuple[str, ...], rounds: int) -> None:
    failed = False
    for name in names or NAMES:
        pairs = [(Stopwatch(), Stopwatch()) for _ in range(rounds)]
        with tempfile.TemporaryDirectory() as folder:
            truth: dict[str, Any] = build(name, Path(folder))
            wrong: set[str] = set()
            for ours, plain in pairs:
                status, answer = audit(Path(folder), ours)
                wrong.update(mistakes(truth["details"], status, answer))
                collect(Path(folder), answer["files"], plain)
        wall = median(ours.wall / plain.wall for ours, plain in pairs)
        processor = median(ours.processor / plain.processor for ours, plain in pairs)
        outcome = f"WRONG {', '.join(sorted(wrong))}: {answer}" if wrong else "right"
        click.echo(f"{name:16}{wall:.2f}x wall  {processor:.2f}x processor  {outcome}")
        failed |= bool(wrong) or wall > MOST_RATIO
    sys.exit(failed)


if __name__ == "__main__":
    main()
