"""Run things in an export of a commit, in the runner's sandbox, after its set-up."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from time import monotonic

from bot.config.runners import Runner
from bot.confirm.archive import zipapp
from bot.confirm.probe.model import CONFLICTS_WITH_BASE, MAX_REPORT_BYTES, Recipe
from bot.confirm.report import BadReport
from bot.confirm.sandbox import Sandbox
from bot.confirm.scratch import scratch_folder
from bot.errors import BadInput
from bot.git.export import export
from bot.git.merge import merge_commits
from bot.git.repository import SECRETS, Repository
from bot.masking import masked

_GRACE_SECONDS = 300  # beyond the probe's own limits, in case the probe itself is stuck
_PULSE_SECONDS = 5


@dataclass
class ProbeSession:
    repository: Repository
    runner: Runner
    recipe: Recipe
    folder: Path
    sandbox: Sandbox | None
    pulse: Callable[[], None]
    merge_into: str | None = None  # each commit is tested as merged into this one
    _problems: dict[str, str | None] = field(default_factory=dict)
    empty_submodules: set[str] = field(default_factory=set)

    def is_ready(self, commit: str) -> bool:
        return commit in self._problems

    def prepare(self, commit: str) -> str | None:
        """Export and set up a commit, the first time only. Returns what went wrong, if anything."""
        if not self.is_ready(commit):
            self._problems[commit] = self._export(commit) or self._set_up(commit)
        return self._problems[commit]

    def _export(self, commit: str) -> str | None:
        tree = commit
        if self.merge_into not in (None, commit):
            merge = merge_commits(self.repository, str(self.merge_into), commit)
            if merge.conflicts:
                return CONFLICTS_WITH_BASE
            tree = merge.tree
        self.empty_submodules.update(export(self.repository, tree, self._root(commit)))
        self._root(commit).with_name("home").mkdir()
        return None

    def _set_up(self, commit: str) -> str | None:
        if not self.recipe.setup:
            return None
        try:
            problem = json.loads(
                self.ask(commit, "set-up", {"commit": commit}, self.recipe.setup_timeout)
            )
        except (BadReport, ValueError) as error:
            problem = error
        return problem and masked(str(problem))[:1000]

    def ask(self, commit: str, action: str, given: Mapping[str, object], seconds: float) -> bytes:
        """Have the probe do something in a commit. Its answer is not to be trusted."""
        root, env = self._root(commit), self._environment(commit)
        if not root.is_dir():
            raise BadReport("An earlier run removed the commit's files.")
        argv = [sys.executable, "-I", "-S", str(self.folder / "probe.pyz"), action]
        if self.sandbox:
            network = self.runner.network and action == "set-up"
            argv, env = self.sandbox.wrap(argv, root.parent, root, env, network=network), {}
        question = json.dumps({"recipe": asdict(self.recipe), **given}).encode()
        return _converse(argv, root, env, question, seconds + _GRACE_SECONDS, self.pulse)

    def _root(self, commit: str) -> Path:
        return self.folder / commit[:16] / "tree"

    def _environment(self, commit: str) -> dict[str, str]:
        if self.sandbox:
            home = self._root(commit).with_name("home")
            env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8"}
        else:
            private = (
                *SECRETS,
                "GITHUB_PRIVATE_KEY_FILE",
                "GIT_DIR",
                "GIT_WORK_TREE",
                "GIT_INDEX_FILE",
            )
            env = {name: value for name, value in os.environ.items() if name not in private}
        if (python := Path(self.recipe.python)).is_absolute():
            env["PATH"] = f"{python.parent}{os.pathsep}{env.get('PATH', os.defpath)}"
        if cards := ",".join(map(str, self.runner.gpus)):
            mask = "ZE_AFFINITY_MASK" if self.runner.device == "xpu" else "CUDA_VISIBLE_DEVICES"
            env |= {mask: cards, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}  # as nvidia-smi numbers them
        return env


@contextmanager
def open_session(
    repository: Repository,
    runner: Runner,
    recipe: Recipe,
    pulse: Callable[[], None] = lambda: None,
    merge_into: str | None = None,
) -> Iterator[ProbeSession]:
    """A session whose exports last until the block ends.

    `pulse` is called every few seconds of a set-up or run. Raising from it stops that at once.
    """
    with scratch_folder() as folder:
        sandbox = None
        (folder / "probe.pyz").write_bytes(zipapp())
        if runner.sandbox == "bubblewrap":
            pythons = (*_installation(sys.executable), *_installation(recipe.python))
            sandbox = Sandbox(
                (folder / "probe.pyz", *pythons, *runner.mounts), recipe.device != "cpu"
            )
            sandbox.check()
        yield ProbeSession(repository, runner, recipe, folder, sandbox, pulse, merge_into)


def find_python(runner: Runner) -> str:
    """The runner's interpreter on this machine, or its place inside a commit."""
    python = runner.python or sys.executable
    if "/" in python and not Path(python).is_absolute():
        return python
    if found := shutil.which(python):
        return str(Path(found).absolute())
    raise BadInput(f"There is no Python at {python}. Name the one that runs the project's tests.")


def _installation(python: str) -> list[Path]:
    if not Path(python).is_absolute():
        return []
    script = "import sys; print(sys.prefix, sys.base_prefix, sep='\\n')"
    answer = subprocess.run(
        [python, "-I", "-c", script], capture_output=True, text=True, check=False
    )
    if answer.returncode:
        raise BadInput(f"{python} does not start: {answer.stderr.strip()}")
    return [Path(line) for line in answer.stdout.splitlines() if line != "/"]


def _converse(
    argv: list[str],
    cwd: Path,
    env: dict[str, str],
    question: bytes,
    seconds: float,
    pulse: Callable[[], None],
) -> bytes:
    with (
        tempfile.TemporaryFile() as asked,
        tempfile.TemporaryFile() as answer,
        tempfile.TemporaryFile() as errors,
    ):
        asked.write(question)
        asked.seek(0)
        probe = subprocess.Popen(argv, cwd=cwd, env=env, stdin=asked, stdout=answer, stderr=errors)
        try:
            _wait(probe, monotonic() + seconds, pulse)
        finally:
            _stop(probe)
        if probe.returncode:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 500))
            last = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise BadReport(f"The probe exited with status {probe.returncode}: {last}")
        answer.seek(0)
        return answer.read(MAX_REPORT_BYTES + 1)


def _wait(probe: subprocess.Popen[bytes], deadline: float, pulse: Callable[[], None]) -> None:
    while monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            probe.wait(_PULSE_SECONDS)
            return
        pulse()
    raise BadReport("The probe did not answer in time.")


def _stop(probe: subprocess.Popen[bytes]) -> None:
    probe.terminate()  # which gives it the chance to take its children along
    try:
        probe.wait(10)
    except subprocess.TimeoutExpired:
        probe.kill()
        probe.wait()
