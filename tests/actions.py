"""Really runs a job's steps on some files, and reports them as GitHub Actions would."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

EXIT = "##[error]Process completed with exit code 1.\n"
_WORKSPACE = "/home/runner/work/lab/lab"


@dataclass(frozen=True)
class Step:
    name: str
    script: str
    always: bool = False  # as with `if: always()`
    variables: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Ended:
    """A step that has ended."""

    name: str
    conclusion: str
    output: str = ""
    script: str = ""
    variables: tuple[tuple[str, str], ...] = ()


def printed(output, script="", name="Test"):
    """A step that printed this. It failed if that ends in `EXIT`."""
    return Ended(name, "failure" if output.endswith(EXIT) else "success", output, script)


def execute(files, steps, **variables):
    """The steps' results, as under `bash -e`."""
    environment = os.environ | {
        "CI": "true",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTEST_ADDOPTS": "-p no:cacheprovider",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "MAKEFLAGS": "",
        "MAKELEVEL": "0",
    }
    ended = []
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            if text is not None:
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
        for step in steps:
            if not step.always and any(each.conclusion == "failure" for each in ended):
                ended.append(Ended(step.name, "skipped"))
                continue
            done = subprocess.run(
                ["bash", "-e", "-c", step.script],
                cwd=folder,
                env=environment | variables | dict(step.variables),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            output = done.stdout.replace(folder, _WORKSPACE)
            if done.returncode:
                output += f"##[error]Process completed with exit code {done.returncode}.\n"
            conclusion = "failure" if done.returncode else "success"
            ended.append(Ended(step.name, conclusion, output, step.script, step.variables))
    return ended


def as_log(step):
    lines = step.script.splitlines()
    script = "".join(f"\x1b[36;1m{line}\x1b[0m\n" for line in lines)
    variables = "".join(f"  {name}: {value}\n" for name, value in step.variables)
    settings = "shell: /usr/bin/bash -e {0}\n" + (variables and f"env:\n{variables}")
    heading = f"##[group]Run {lines[0]}\n{script}{settings}##[endgroup]\n" if lines else ""
    return heading + step.output


def as_job(steps):
    """The conclusion, log and listed steps of a job whose steps are ten seconds apart."""
    log, listed, start = "", [], datetime.now(UTC)
    for number, step in enumerate(steps):
        at = f"{start + timedelta(seconds=10 * number):%Y-%m-%dT%H:%M:%S}"
        log += "".join(f"{at}.0000000Z {line}\n" for line in as_log(step).splitlines())
        times = dict.fromkeys(("started_at", "completed_at"), f"{at}Z")
        listed.append({"name": step.name, "conclusion": step.conclusion, **times})
    failed = any(step.conclusion == "failure" for step in steps)
    return "failure" if failed else "success", log, listed


def report(run, name, steps, **options):
    return run.add_job(name, *as_job(steps), **options)
