"""Small git repositories whose tests really fail, each with the truth about why.

Each has the branch `main` and the tags `good` and `bad`, with the same commit ids on every build.
Building needs only git. Running the tests needs torch, numpy, pytest and expecttest. The truth
describes a machine with no GPU, except for `details.with_cuda`.
"""

import os
import subprocess
from pathlib import Path

from tests.scenarios import collection, devices, traps
from tests.scenarios.parts import SKELETON, Edit

_BUILDERS = [
    collection.collision,
    collection.collision_cuda,
    collection.shadowed_test,
    devices.device_mismatch,
    devices.bf16_numpy,
    devices.fp16_tolerance,
    devices.arch_gate,
    collection.vanished_tests,
    traps.flaky,
    traps.already_broken,
    traps.segfault,
    traps.hang,
    traps.bisect,
]
SCENARIOS = {builder.__name__.replace("_", "-"): builder for builder in _BUILDERS}


def _git(repo: Path, *args: str, hour: int = 0) -> str:
    """Run git with a fixed identity and clock, and none of the caller's git settings."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    env.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    for who in ("AUTHOR", "COMMITTER"):
        env[f"GIT_{who}_NAME"] = "Scenario builder"
        env[f"GIT_{who}_EMAIL"] = "dev@example.com"
        env[f"GIT_{who}_DATE"] = f"{1_700_000_000 + 3600 * hour} +0000"
    done = subprocess.run(["git", *args], cwd=repo, env=env, check=True, stdout=subprocess.PIPE)
    return done.stdout.decode().strip()


def _commit(repo: Path, files: dict[str, str], message: str, hour: int) -> str:
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_bytes(text.encode())
    _git(repo, "add", "--force", "--", *files)
    _git(repo, "commit", "--quiet", "--message", message, hour=hour)
    return _git(repo, "rev-parse", "HEAD")


def _apply(edit: Edit, text: str) -> str:
    if not edit.old:
        return text + edit.new
    if text.count(edit.old) != 1:
        raise ValueError(f"{edit.old!r} must occur exactly once in {edit.path}")
    return text.replace(edit.old, edit.new)


def build(name: str, repo: Path, more: dict[str, str] | None = None) -> dict[str, object]:
    """Create the scenario in the empty or missing folder `repo`, and return its truth.

    `more` are files to have from the first commit on. They change every id.
    """
    scenario = SCENARIOS[name]()
    repo.mkdir(parents=True, exist_ok=True)
    _git(repo, "init", "--quiet", "--template=", "--initial-branch=main", "--object-format=sha1")
    files = SKELETON | scenario.files | (more or {})
    good = bad = _commit(repo, files, "Add tensor helpers and their tests", 0)
    by_role: dict[str, str] = {}
    for hour, change in enumerate(scenario.commits, start=1):
        for edit in change.edits:
            files[edit.path] = _apply(edit, files[edit.path])
        bad = by_role[change.role] = _commit(repo, files, change.message, hour)
    _git(repo, "tag", "good", good)
    _git(repo, "tag", "bad", bad)
    path, needle = scenario.blame
    (line,) = (n for n, text in enumerate(files[path].splitlines(), start=1) if needle in text)
    return {
        "scenario": name,
        "command": ["python", "-m", "pytest"],
        "good": good,
        "bad": bad,
        "verdict": scenario.verdict,
        "cause": scenario.cause,
        "culprit": by_role.get("culprit"),
        "unimportable": by_role.get("unimportable"),
        "blame": {"file": path, "line": line},
        "failing_tests": scenario.failing,
        "failing_at_good": [] if "culprit" in by_role else scenario.failing,
        "message": scenario.message,
        "details": scenario.details,
    }
