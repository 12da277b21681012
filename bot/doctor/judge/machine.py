"""The settings, git, the database and the workers."""

from collections.abc import Collection, Iterator
from pathlib import Path

from bot.config.file import Config
from bot.doctor.judge.repository import dry_run
from bot.doctor.report import DoctorFinding, ok, problem, skipped, warning
from bot.engine import Backlog
from bot.git.repository import OLDEST_GIT
from bot.store.schema import Schema
from bot.store.workers import LiveWorker


def config(name: Path | None, found: Config, complete: bool) -> Iterator[DoctorFinding]:
    """`complete` is false if SHERIFF_REPOSITORIES could not be read."""
    yield ok(f"{name} is valid." if name else "There is no config.yaml, so the defaults hold.")
    if complete and not found.repositories:
        yield problem(
            "No repository is listed, so every event is ignored.",
            "List it under `repositories:` in config.yaml. If there is no App yet, /setup asks.",
        )
    dry = [repo for repo, policy in found.repositories.items() if policy.dry_run]
    if found.dry_run or dry:
        yield dry_run("anywhere" if found.dry_run else f"in {', '.join(dry)}", name)
    runners = [runner.name for runner in found.runners]
    for repo, policy in found.repositories.items():
        if policy.audit.runner not in (None, *runners):
            yield problem(
                f"`audit.runner` of {repo} is {policy.audit.runner}, and there is no such runner.",
                "Add it under `runners:`, or correct the name.",
            )


def git(version: tuple[int, ...] | None) -> DoctorFinding:
    install = f"Install git {_dotted(OLDEST_GIT)} or later."
    if version is None:
        return problem("git is not on the PATH.", install)
    if version < OLDEST_GIT:
        return problem(f"git {_dotted(version)} is too old to pick without a work tree.", install)
    return ok(f"Version {_dotted(version)}.")


def database(name: str, schema: Schema) -> DoctorFinding:
    if schema.is_current:
        return ok(f"{name} answers, and its schema is current.")
    if schema.revision not in (None, *schema.known):
        return problem(
            f"{name} is a newer Sheriff's, or another program's.",
            "Upgrade Sheriff, or check DATABASE_URL.",
        )
    if not schema.may_create:
        return problem(
            f"{name} needs migrating, but this user may not create tables.",
            "Make the user its owner, and run `sheriff migrate`.",
        )
    state = "has an older release's schema" if schema.revision else "has no tables yet"
    return warning(f"{name} {state}.", "Start Sheriff, or run `sheriff migrate`.")


def lane(
    name: str, alive: Collection[LiveWorker] | None, backlog: Collection[Backlog], start: str
) -> DoctorFinding:
    """With no job waiting, Sheriff may just not have been started yet."""
    if alive is None:
        return skipped("workers are listed in the database, which is not ready.")
    if hosts := [worker.host for worker in alive if name in worker.lanes]:
        return ok(f"Workers running: {len(hosts)}, on {', '.join(sorted(set(hosts)))}.")
    if waiting := sum(each.jobs for each in backlog if each.lane == name):
        return problem(f"No worker is running, and jobs are waiting: {waiting}.", f"Start {start}.")
    return warning("No worker is running.", f"Start {start}.")


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
