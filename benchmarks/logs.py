"""Measures `sheriff diagnose` on large logs, beside ripgrep and a plain Python loop.

    python -m benchmarks.logs [--megabytes 200] [--memory-megabytes 2000]

Every figure is of a whole process, start-up included, and is the best of several runs.
"""

import compileall
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click

STAMP = "2026-03-18T21:04:11.1234567Z "
PLANTED = "AssertionError: Redefinition of test test_softmax_cuda"
TRACEBACK = f'Traceback (most recent call last):\n  File "test_nn.py", line 9, in f\n{PLANTED}\n'
WORDS = "Error|ERROR|error|FAILED|FAIL:|Traceback|panicked at|Killed|timed out|Fatal|Exception"
LOOP = rf"""
import re, sys
colours, words = re.compile(r"\x1b\[[0-9;]*m"), re.compile("{WORDS}")
print(sum(bool(words.search(colours.sub("", line[29:]))) for line in open(sys.argv[1])))
"""
COMMAND = [sys.executable, "-m", "handlers.cli"]
SHERIFF = [*COMMAND, "diagnose", "--json"]


def passing_test(number: int) -> str:
    name = random.Random(number).choice(["add", "conv2d", "errors", "timeout", "failure_modes"])
    return f"{STAMP}test_ops.py::TestCUDA::test_{name}_{number} \x1b[32mPASSED\x1b[0m [ 42%]\n"


SHAPES: dict[str, Callable[[int], str]] = {
    "passing tests": passing_test,
    "compiler errors": lambda number: f"{STAMP}warp.cu:{number}:1: error: no lane {number}\n",
    "failed tests": lambda number: f"FAILED test_a.py::test_{number} - KeyError: 'k{number}'\n",
    "unknown errors": lambda number: f"ERROR {number}\n",
    "one line": lambda number: f"error {number} ",
}


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    peak_megabytes: float
    output: str


def write_log(path: Path, shape: str, megabytes: int) -> None:
    """Lines of one shape, with a real failure in the middle."""
    block = "".join(map(SHAPES[shape], range(10_000)))
    blocks = max(megabytes * 10**6 // len(block), 1)
    with path.open("w") as log:
        for number in range(blocks):
            log.write(block + (f"\n{TRACEBACK}test_nn 1/1 failed!\n" * (number == blocks // 2)))
        log.write(f"\n{STAMP}##[error]Process completed with exit code 1.\n")


def run(*command: str | Path) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read().decode() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{command[0]} failed")
    return Run(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def best(*command: str | Path) -> Run:
    return min(run(*command) for _ in range(3))


def best_in_turns(commands: dict[str, list[str]]) -> dict[str, Run]:
    """They take turns, so that a slow spell of the machine falls on all alike."""
    rounds = [[run(*command) for command in commands.values()] for _ in range(15)]
    return dict(zip(commands, map(min, zip(*rounds, strict=True)), strict=True))


def compare(log: Path, megabytes: int) -> None:
    write_log(log, "passing tests", megabytes)
    commands = {"Sheriff": [*SHERIFF, str(log)]}
    if ripgrep := shutil.which("rg"):
        commands["ripgrep"] = [ripgrep, "--count", WORDS, str(log)]
    runs = {"Python loop": best(sys.executable, "-c", LOOP, log), **best_in_turns(commands)}
    if PLANTED not in runs["Sheriff"].output:
        raise click.ClickException("Sheriff missed the planted failure")
    click.echo(f"| {megabytes} MB of passing tests | Seconds | Speed-up |\n|---|---|---|")
    for name, each in runs.items():
        speedup = runs["Python loop"].seconds / each.seconds
        click.echo(f"| {name} | {each.seconds:.3f} | {speedup:.1f} |")


def start_up(log: Path) -> None:
    log.write_text(f"{''.join(map(passing_test, range(1100)))}{TRACEBACK}")
    commands = {
        "--version": [*COMMAND, "--version"],
        "--help": [*COMMAND, "--help"],
        f"diagnose, {log.stat().st_size // 1000} KB": [*SHERIFF, str(log)],
    }
    seconds = [each.seconds for each in best_in_turns(commands).values()]
    click.echo("\n| sheriff | Seconds | Against --version |\n|---|---|---|")
    for name, each in zip(commands, seconds, strict=True):
        click.echo(f"| {name} | {each:.3f} | {each / seconds[0]:.2f} |")


def scale(log: Path, sizes: tuple[int, int]) -> None:
    small, large = sizes
    click.echo(f"\n| Log of | Seconds, {small} MB | Seconds, {large} MB | Peak MB |")
    click.echo("|---|---|---|---|")
    for shape in SHAPES:
        runs = []
        for megabytes in sizes:
            write_log(log, shape, megabytes)
            runs.append(best(*SHERIFF, log))
        times = " | ".join(f"{each.seconds:.1f}" for each in runs)
        click.echo(f"| {shape} | {times} | {runs[-1].peak_megabytes:.0f} |")


@click.command(help=__doc__)
@click.option("--megabytes", default=200)
@click.option("--memory-megabytes", default=2000)
def main(megabytes: int, memory_megabytes: int) -> None:
    for package in ("bot", "handlers"):  # as pip does, or each run would compile them again
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "job.log")
        compare(log, megabytes)
        start_up(log)
        scale(log, (megabytes, memory_megabytes))


if __name__ == "__main__":
    main()
