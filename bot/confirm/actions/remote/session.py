"""The commits on the runner's disk, each set up once. The workflow's steps share them."""

from __future__ import annotations

import json
import os
import subprocess
import time
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...probe.model import CONFLICTS_WITH_BASE, Observation, Run
from ...probe.observe import observe, set_up
from .orders import Orders


@dataclass(frozen=True)
class RemoteSession:
    folder: Path
    orders: Orders
    _charged: set[str] = field(default_factory=set)

    @property
    def clone(self) -> Path:
        return self.folder / "clone.git"

    def root(self, commit: str) -> Path:
        return self.folder / commit[:16]

    def build_of(self, commit: str) -> Path:
        return self.root(commit).with_suffix(".zip")

    def git(self, *arguments: str, **variables: str) -> None:
        argv = ["git", f"--git-dir={self.clone}", *arguments]
        subprocess.run(argv, env={**os.environ, **variables}, check=True)

    def prepare(self, commit: str) -> tuple[str | None, float]:
        """What went wrong with the commit's set-up, if anything, and how long that took."""
        record = self.root(commit).with_suffix(".json")
        if not record.exists():
            started = time.monotonic()
            record.write_text(json.dumps([self._set_up(commit), time.monotonic() - started]))
        problem, seconds = json.loads(record.read_text())
        return problem, seconds

    def observe(self, run: Run) -> Observation:
        problem, building = self.prepare(run.commit)
        if problem:
            seen = Observation(run, problem=problem)
        else:
            seen = observe(self.root(run.commit), self.orders.recipe, run)
        # Only our own words: the runner takes some lines of a log for commands.
        statuses = ", ".join(result.status for result in seen.results)
        print(run.commit[:7], run.purpose, "unusable" if seen.problem else statuses, flush=True)
        if run.commit in self._charged:
            return seen
        self._charged.add(run.commit)
        return replace(seen, seconds=seen.seconds + building)

    def _set_up(self, commit: str) -> str | None:
        root, build, recipe = self.root(commit), self.build_of(commit), self.orders.recipe
        base = self.orders.merge_into
        self.git("worktree", "add", "--quiet", "--detach", str(root), base or commit)
        if base and not _merge(root, commit):
            return CONFLICTS_WITH_BASE
        if not zipfile.is_zipfile(build):
            print(commit[:7], "setting up", flush=True)
            return set_up(root, recipe, commit)
        print(commit[:7], "unpacking CI's build", flush=True)
        with zipfile.ZipFile(build) as archive:
            archive.extractall(root)
        build.unlink()
        return set_up(root, replace(recipe, setup=self.orders.install), commit)


def _merge(root: Path, commit: str) -> bool:
    identity = ("-c", "user.name=Sheriff", "-c", "user.email=sheriff@localhost")
    argv = ["git", *identity, "merge", "--quiet", "--no-edit", "--no-verify", commit]
    return not subprocess.run(argv, cwd=root, capture_output=True, check=False).returncode
