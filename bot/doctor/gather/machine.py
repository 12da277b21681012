"""The database, the workers, the sandbox, and the runners that this machine can be."""

import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.config.runners import Runner
from bot.confirm.gpu_lock import hold_gpus
from bot.confirm.probe.model import Observation, Request, Run
from bot.confirm.report import BadReport, read_observation
from bot.confirm.request import recipe_for
from bot.confirm.sandbox import Sandbox
from bot.confirm.session import find_python, open_session
from bot.doctor.judge import runners as judge
from bot.doctor.report import DoctorFinding, explained, ok, problem, skipped, warning
from bot.engine import Backlog, DurableQueue
from bot.errors import BadInput
from bot.git.repository import Repository, git_version
from bot.store import workers
from bot.store.database import Database


@dataclass(frozen=True)
class WorkerStatus:
    alive: Collection[workers.LiveWorker] | None = None  # None: there is no telling
    backlog: Collection[Backlog] = ()


class _Busy(Exception):
    """A test holds the GPUs."""


def installed_git() -> tuple[int, ...] | None:
    return git_version() if shutil.which("git") else None


def workforce(database_url: str) -> WorkerStatus:
    database = Database(database_url)
    return WorkerStatus(workers.alive(database, time.time()), DurableQueue(database).backlog())


def writable(data: Path, sqlite: Path | None) -> Iterator[DoctorFinding]:
    """The data folder is made at the start, if its parent allows. No other folder is."""
    nearest = next(each for each in (data, *data.parents) if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        yield problem(f"Sheriff can't write in {data}.", "Make it writable, or set SHERIFF_DATA.")
        if sqlite and sqlite.parent == data:
            return
    if sqlite is None or (sqlite.parent == data and not sqlite.exists()):
        return
    if not os.access(sqlite if sqlite.exists() else sqlite.parent, os.W_OK):
        yield problem(f"Sheriff can't write {sqlite}.", "Make it writable, or set DATABASE_URL.")


def private(file: Path) -> Iterator[DoctorFinding]:
    if file.exists() and file.stat().st_mode & 0o004:
        yield warning(f"Every user of this machine may read {file}.", f"chmod 600 {file}")


def sandbox(needed: bool) -> Iterator[DoctorFinding]:
    try:
        Sandbox((), gpus=False).check()
    except BadInput as refusal:
        unneeded = skipped("bubblewrap doesn't start, but no runner on this machine needs it.")
        yield explained(refusal) if needed else unneeded
    else:
        yield ok("bubblewrap starts.")


def local_runner(runner: Runner) -> Iterator[DoctorFinding]:
    if runner.sandbox == "none":
        yield warning(
            "Tests run outside the sandbox, and can read the App's key.",
            "Remove `sandbox: none`, unless you trust all the code that you approve.",
        )
    for mount in runner.mounts:
        if not mount.exists():
            yield problem(f"`mounts` names {mount}, which is not here.", "Correct the path.")
    python = find_python(runner)
    if not Path(python).is_absolute():
        yield skipped(f"its Python and device, as `setup` makes {python} anew in each commit.")
        return
    if not installed_git():
        yield skipped("its device, as there is no git.")
        return
    try:
        yield judge.device(runner, _probe(runner, python))
    except _Busy:
        yield skipped("its device, which a test is using.", "Run this again later.")
    except BadReport as failure:
        yield problem(str(failure), "Check the runner's `python` and `mounts`.")


def _probe(runner: Runner, python: str) -> Observation:
    """The check with which each confirmation begins, on a commit that holds nothing."""
    with _empty_commit() as (repository, commit):
        recipe = recipe_for(Request(commit, commit, device=runner.device), runner, python)
        with (
            open_session(repository, runner, replace(recipe, setup=None, directory=".")) as shop,
            nullcontext() if runner.device == "cpu" else hold_gpus(runner.gpus, _give_way),
        ):
            shop.prepare(commit)
            answer = shop.ask(commit, "run", {"run": asdict(Run("device", commit))}, seconds=0)
    return read_observation(answer)


def _give_way() -> None:
    raise _Busy


@contextmanager
def _empty_commit() -> Iterator[tuple[Repository, str]]:
    with TemporaryDirectory(prefix="sheriff-") as folder:
        repository = Repository(Path(folder))
        repository.run("init", "--quiet", "--bare", "--template=")
        someone = ("-c", "user.name=Sheriff", "-c", "user.email=sheriff@localhost")
        tree = repository.run("mktree").text
        yield repository, repository.run(*someone, "commit-tree", "-m", "Nothing", tree).text
