"""Run things in an export of a commit, in the runner's sandbox, after its set-up."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from time import monotonic

from bot.config.runners import Runner
from bot.confirm.archive import zipapp
from bot.confirm.probe.hunks import Choice
from bot.confirm.probe.model import AS_IT_IS, MAX_REPORT_BYTES, Recipe, Unusable, Variant
from bot.confirm.report import BadReport
from bot.confirm.sandbox import Sandbox
from bot.confirm.scratch import scratch_folder
from bot.confirm.trees import tree_under_test
from bot.errors import BadInput
from bot.git.export import export
from bot.git.repository import SECRETS, Repository
from bot.masking import masked

_GRACE_SECONDS = 300  # beyond the probe's own limits, in case the probe itself is stuck
_PULSE_SECONDS = 5
_PRIVATE = (*SECRETS, "GITHUB_PRIVATE_KEY_FILE", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_CUDA_MASKS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")  # on ROCm, the second overrides
_SHARE_OF_MEMORY = 0.8
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass
class ProbeSession:
    repository: Repository
    runner: Runner
    recipe: Recipe
    folder: Path
    sandbox: Sandbox | None
    pulse: Callable[[], None]
    merge_into: str | None = None  # each commit is tested as merged into this one
    base_python: str | None = None
    _problems: dict[str, str | None] = field(default_factory=dict)
    empty_submodules: set[str] = field(default_factory=set)
    choice: Choice = field(default_factory=Choice)  # of hunks, at the last export

    def is_ready(self, commit: str, variant: Variant = AS_IT_IS) -> bool:
        return variant.folder(commit) in self._problems

    def prepare(self, commit: str, variant: Variant = AS_IT_IS) -> str | None:
        """Export and set up a commit, the first time only. Returns what went wrong, if anything."""
        if (name := variant.folder(commit)) not in self._problems:
            self._problems[name] = self._export(commit, variant) or self._set_up(commit, variant)
        return self._problems[name]

    def discard(self, commit: str, variant: Variant) -> None:
        del self._problems[variant.folder(commit)]
        shutil.rmtree(self._root(commit, variant).parent, ignore_errors=True)

    def _export(self, commit: str, variant: Variant) -> str | None:
        try:
            tree, self.choice = tree_under_test(self.repository, commit, self.merge_into, variant)
        except Unusable as problem:
            return str(problem)
        root = self._root(commit, variant)
        self.empty_submodules.update(export(self.repository, tree, root))
        root.with_name("home").mkdir()
        return None

    def _set_up(self, commit: str, variant: Variant) -> str | None:
        if not self.recipe.setup:
            return None
        try:
            seconds = self.recipe.setup_timeout
            problem = json.loads(self.ask(commit, "set-up", {"commit": commit}, seconds, variant))
        except (BadReport, ValueError) as error:
            problem = error
        return problem and masked(str(problem))[:1000]

    def ask(
        self,
        commit: str,
        action: str,
        given: Mapping[str, object],
        seconds: float,
        variant: Variant = AS_IT_IS,
    ) -> bytes:
        """Have the probe do something in a commit. Its answer is not to be trusted."""
        root, recipe = self._root(commit, variant), self.recipe
        if not root.is_dir():
            raise BadReport("An earlier run removed the commit's files.")
        if variant.base_python and self.base_python:
            recipe = replace(recipe, python=self.base_python, insists_on_python=True)
        question = json.dumps({"recipe": asdict(recipe), **given}).encode()
        argv = [sys.executable, "-I", "-S", str(self.folder / "probe.pyz"), action]
        env = self._environment(root)
        with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as tmp:
            if self.sandbox:
                network = self.runner.network and action == "set-up"
                writable = {Path("/tmp"): Path(tmp), root.parent: root.parent}
                argv, env = self.sandbox.wrap(argv, writable, root, env, network=network), {}
            return _converse(argv, root, env, question, seconds + _GRACE_SECONDS, self.pulse)

    def _root(self, commit: str, variant: Variant) -> Path:
        return self.folder / variant.folder(commit) / "tree"

    def _environment(self, root: Path) -> dict[str, str]:
        if self.sandbox:
            home = root.with_name("home")
            env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(home), "LANG": "C.UTF-8"}
        else:
            env = {name: value for name, value in os.environ.items() if name not in _PRIVATE}
        if cards := ",".join(map(str, self.runner.gpus)):
            masks = ("ZE_AFFINITY_MASK",) if self.runner.device == "xpu" else _CUDA_MASKS
            env |= dict.fromkeys(masks, cards)
            env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # as nvidia-smi numbers them
            env.pop("ROCR_VISIBLE_DEVICES", None)  # HIP would count within that list
        return env


@contextmanager
def open_session(
    repository: Repository,
    runner: Runner,
    recipe: Recipe,
    pulse: Callable[[], None] = lambda: None,
    merge_into: str | None = None,
    base_python: str | None = None,
) -> Iterator[ProbeSession]:
    """A session whose exports last until the block ends.

    `pulse` is called every few seconds of a set-up or run. Raising from it stops that at once.
    """
    recipe = replace(recipe, memory_gb=recipe.memory_gb or _memory_gb() * _SHARE_OF_MEMORY)
    with scratch_folder() as folder:
        sandbox = None
        (folder / "probe.pyz").write_bytes(zipapp())
        if runner.sandbox == "bubblewrap":
            pythons = (*_installation(sys.executable), *_installation(recipe.python))
            sandbox = Sandbox(
                (folder / "probe.pyz", *pythons, *runner.mounts), recipe.device != "cpu"
            )
            sandbox.check()
        yield ProbeSession(
            repository, runner, recipe, folder, sandbox, pulse, merge_into, base_python
        )


def _memory_gb() -> float:
    """The machine's, or its container's."""
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # no container, or "max"
        size = min(size, int(_CONTAINER_LIMIT.read_text()))
    return size / 2**30


def find_python(runner: Runner, instead: str | None = None) -> str:
    """The runner's interpreter on this machine, or its place inside a commit."""
    python = instead or runner.python or sys.executable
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
