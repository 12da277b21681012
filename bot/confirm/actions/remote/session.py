"""The commits on the runner's disk, each set up once. The workflow's steps share them."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...probe.hunks import Choice, tree_for
from ...probe.model import AS_IT_IS, CONFLICTS_WITH_BASE, Observation, Run, Unusable, Variant
from ...probe.observe import observe
from ...probe.set_up import set_up
from .orders import Orders


@dataclass(frozen=True)
class Prepared:
    problem: str | None  # with the commit's set-up
    seconds: float
    choice: Choice = field(default_factory=Choice)


@dataclass(frozen=True)
class RemoteSession:
    folder: Path
    orders: Orders
    _charged: set[Path] = field(default_factory=set)

    @property
    def clone(self) -> Path:
        return self.folder / "clone.git"

    def root(self, commit: str, variant: Variant = AS_IT_IS) -> Path:
        return self.folder / variant.folder(commit) / "tree"

    def build_of(self, commit: str) -> Path:
        return self.folder / f"{commit}.zip"

    def git(self, arguments: Sequence[str], stdin: bytes, variables: Mapping[str, str]) -> bytes:
        argv, env = ["git", f"--git-dir={self.clone}", *arguments], {**os.environ, **variables}
        return subprocess.run(argv, input=stdin, env=env, stdout=subprocess.PIPE, check=True).stdout

    def prepare(self, commit: str, variant: Variant = AS_IT_IS) -> Prepared:
        """Each step is a process of its own, so a commit's record is kept on disk."""
        record = self.root(commit, variant).with_name("prepared.json")
        if record.exists():
            return Prepared(*json.loads(record.read_text()))
        started, choice = time.monotonic(), Choice()
        try:
            choice = self._check_out(commit, variant)
            problem = self._set_up(commit, variant)
        except Unusable as obstacle:
            problem = str(obstacle)
        record.parent.mkdir(exist_ok=True)
        record.write_text(json.dumps([problem, seconds := time.monotonic() - started]))
        return Prepared(problem, seconds, choice)

    def observe(self, run: Run) -> Observation:
        root, prepared = self.root(run.commit, run.variant), self.prepare(run.commit, run.variant)
        if prepared.problem:
            seen = Observation(run, problem=prepared.problem)
        else:
            hunks, groups = prepared.choice
            seen = replace(observe(root, self.orders.recipe, run), hunks=hunks, groups=groups)
        # Only our own words: the runner takes some lines of a log for commands.
        statuses = ", ".join(result.status for result in seen.results)
        print(run.commit[:7], run.purpose, "unusable" if seen.problem else statuses, flush=True)
        if run.variant.parent:  # no set of hunks runs twice
            shutil.rmtree(root, ignore_errors=True)
        if root in self._charged:
            return seen
        self._charged.add(root)
        return replace(seen, seconds=seen.seconds + prepared.seconds)

    def _check_out(self, commit: str, variant: Variant) -> Choice:
        root = self.root(commit, variant)
        self.git(["worktree", "add", "-q", "--detach", str(root), self._merged(commit)], b"", {})
        if variant == AS_IT_IS:
            return Choice()
        tree, choice = tree_for(self.git, self._merged, commit, variant)
        subprocess.run(["git", "read-tree", "--reset", "-u", tree], cwd=root, check=True)
        return choice

    def _merged(self, commit: str) -> str:
        """The commit as it is tested. An old git can merge only in a work tree."""
        base, bench = self.orders.merge_into, self.folder / "merging"
        if base in (None, commit):
            return commit
        if not bench.exists():
            self.git(["worktree", "add", "-q", "--detach", str(bench), str(base)], b"", {})
        identity = ("-c", "user.name=Sheriff", "-c", "user.email=sheriff@localhost")
        subprocess.run(["git", "reset", "--quiet", "--hard", str(base)], cwd=bench, check=True)
        argv = ["git", *identity, "merge", "--quiet", "--no-edit", "--no-verify", commit]
        if subprocess.run(argv, cwd=bench, capture_output=True, check=False).returncode:
            raise Unusable(CONFLICTS_WITH_BASE)
        return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=bench, text=True).strip()

    def _set_up(self, commit: str, variant: Variant) -> str | None:
        root, build, recipe = self.root(commit, variant), self.build_of(commit), self.orders.recipe
        # CI's build has every hunk, and no patch.
        if variant.parent or variant.patch or not zipfile.is_zipfile(build):
            print(commit[:7], "setting up", flush=True)
            return set_up(root, recipe, commit)
        print(commit[:7], "unpacking CI's build", flush=True)
        with zipfile.ZipFile(build) as archive:
            archive.extractall(root)
        build.unlink()
        return set_up(root, replace(recipe, setup=self.orders.install), commit)
