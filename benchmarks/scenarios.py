"""Every scenario through the real `sheriff confirm`, against its truth.

Usage: python -m benchmarks.scenarios [NAME...]. Needs the torch extra, and a machine with no GPU.
Exits 1 if a verdict, culprit, reproduction or exit status is wrong.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click

from tests.scenarios import SCENARIOS, build

# Lost coverage is an audit's to find. `confirm` must only not blame a suite that is green.
ACCEPTED = {"coverage-loss": ("not-reproduced", "needs-device")}


def confirm(repo: Path, truth: dict[str, Any], timeout: float) -> tuple[int, dict[str, Any]]:
    command = [sys.executable, "-m", "handlers.cli", "confirm", "--json", "--bisect"]
    command += [f"--repo={repo}", "--base=good", "--head=bad", f"--timeout={timeout}"]
    command += [f"--test={test}" for test in truth["failing_tests"]]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        raise click.ClickException(done.stderr)
    return done.returncode, json.loads(done.stdout)


def mistakes(truth: dict[str, Any], status: int, answer: dict[str, Any]) -> list[str]:
    guilty = truth["verdict"] == "regression"
    checks = {
        "verdict": answer["verdict"] in ACCEPTED.get(truth["verdict"], (truth["verdict"],)),
        "culprit": answer["culprit"] == (truth["culprit"] if guilty else None),
        "reproduction": bool(answer["reproduction"]) == bool(truth["failing_tests"]),
        "exit status": status == guilty,
    }
    return [name for name, right in checks.items() if not right]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--timeout", default=30.0, show_default=True, help="Seconds for one run.")
def main(names: tuple[str, ...], timeout: float) -> None:
    any_wrong = False
    for name in names or SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            truth, started = build(name, Path(folder)), time.monotonic()
            status, answer = confirm(Path(folder), truth, timeout)
        seconds, wrong = time.monotonic() - started, mistakes(truth, status, answer)
        runs = sum(sum(counts.values()) for counts in answer["runs"].values())
        outcome = f"WRONG {', '.join(wrong)}: {answer}" if wrong else "right"
        # Output alone can't always show the cause: arch-gate's says only that an op is missing.
        if truth["failing_tests"] and answer["cause"] != truth["cause"]:
            outcome += f"; but the cause is {truth['cause']}, not {answer['cause']}"
        click.echo(f"{name:16}{answer['verdict']:16}{runs:3} runs {seconds:4.0f} s  {outcome}")
        any_wrong |= bool(wrong)
    sys.exit(any_wrong)


if __name__ == "__main__":
    main()
