"""The whole examination. Each part reads its own settings, so that one mistake hides no other."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from bot.config import environment as settings
from bot.config import stored
from bot.config.environment import Environment
from bot.config.file import DEFAULT_PATH, Config, load_config
from bot.config.runners import Runner
from bot.doctor.gather import github, machine
from bot.doctor.gather.machine import WorkerStatus
from bot.doctor.gather.repository import RepositoryChecks
from bot.doctor.judge import machine as judge
from bot.doctor.report import DoctorReport, skipped, warning
from bot.jobs.job import MAIN_LANE
from bot.jobs.lanes import device_lanes, lanes_for, runner_lane
from bot.store import schema

_SET_URL = "Correct it, or unset it to use SQLite."
_ANY_WORKER = "`sheriff serve` or `sheriff worker`, with this config.yaml"


def examine(variables: Mapping[str, str], labels: Collection[str] = ()) -> DoctorReport:
    """`labels` name the local runners whose devices are on this machine."""
    report = DoctorReport({"config": []})
    environment = _environment(report, variables)
    config = report.attempt(
        "config", lambda: _config(report, variables, environment), "Correct the file."
    )
    lanes_here = lanes_for(config) | device_lanes(config, labels) if config else {}
    visits = github.examine(report, environment, config)
    report.attempt("git", lambda: report.add("git", [judge.git(machine.installed_git())]))
    url = report.attempt("database", lambda: settings.database_url(variables), _SET_URL) or ""
    if environment:
        report.secrets = replace(environment, database_url=url).secrets
    found = report.attempt("database", lambda: _database(report, variables, url)) if url else None
    workforce = found or WorkerStatus()
    report.add("workers", [judge.lane(MAIN_LANE, workforce.alive, workforce.backlog, _ANY_WORKER)])
    if config:
        local = (runner for runner in config.runners if runner.backend == "local")
        one_machine = url.startswith("sqlite")
        here = [each for each in local if one_machine or runner_lane(each.name) in lanes_here]
        _runners(report, config.runners, here, workforce, visits)
    else:
        report.add("sandbox", machine.sandbox(needed=False))
        for subject in ("repositories", "runners"):
            report.add(subject, [skipped("the config can't be read.")])
    return report


def _environment(report: DoctorReport, variables: Mapping[str, str]) -> Environment | None:
    but_the_database = {**variables, "DATABASE_URL": ""}
    if environment := report.attempt("credentials", lambda: Environment.read(but_the_database)):
        report.secrets = environment.secrets
        file = stored.file_in(environment.data)
        report.add("credentials", machine.private(file))
        if key_file := settings.key_file(variables):
            report.add("credentials", machine.private(key_file))
        kept = report.attempt("credentials", lambda: stored.read(environment.data))
        if kept and kept.get("GITHUB_APP_ID") != environment.app_id:
            text = f"The App in {file} is not used, as the environment has other credentials."
            report.add("credentials", [warning(text, "Unset those, or delete the file.")])
    return environment


def _config(
    report: DoctorReport, variables: Mapping[str, str], environment: Environment | None
) -> Config:
    path = settings.config_file(variables)
    config = settings.watching(load_config(path), environment.repositories if environment else ())
    name = path or (DEFAULT_PATH if DEFAULT_PATH.exists() else None)
    report.add("config", judge.config(name, config, complete=bool(environment)))
    return config


def _database(report: DoctorReport, variables: Mapping[str, str], url: str) -> WorkerStatus:
    file = schema.sqlite_file(url)
    obstacles = list(machine.writable(settings.data_folder(variables), file))
    report.add("database", obstacles)
    if obstacles and file:
        return WorkerStatus()
    found = schema.inspect(url)
    report.add("database", [judge.database(str(file or "PostgreSQL"), found)])
    if found.is_current:
        return machine.workforce(url)
    return WorkerStatus(alive=None if found.revision else ())


def _runners(
    report: DoctorReport,
    runners: Collection[Runner],
    here: Collection[Runner],
    workforce: WorkerStatus,
    visits: list[RepositoryChecks],
) -> None:
    report.add("sandbox", machine.sandbox(any(runner.sandbox != "none" for runner in here)))
    for runner in runners:
        if runner.backend == "local":
            _local_runner(report, runner, workforce, runner in here)
        else:
            _actions_runner(report, runner, visits)
    if not runners:
        report.add("runners", [skipped("there are none, so Sheriff works from logs alone.")])


def _local_runner(
    report: DoctorReport, runner: Runner, workforce: WorkerStatus, here: bool
) -> None:
    subject, flag = f"runner {runner.name}", f"--device {runner.name}"
    elsewhere = skipped("its Python and device.", f"Run `sheriff doctor {flag}` on its host.")
    report.add(subject, machine.local_runner(runner) if here else [elsewhere])
    start = (
        _ANY_WORKER if runner.device in (None, "cpu") else f"`sheriff worker {flag}` on its host"
    )
    report.add(
        subject, [judge.lane(runner_lane(runner.name), workforce.alive, workforce.backlog, start)]
    )


def _actions_runner(report: DoctorReport, runner: Runner, visits: list[RepositoryChecks]) -> None:
    subject = f"runner {runner.name}"
    for visit in visits:
        report.add(subject, visit.workflow(runner))
    if not visits:
        report.add(subject, [skipped("its workflow, as no repository can be reached.")])
    why = f"whether a runner with the labels {', '.join(runner.labels)} is online."
    report.add(subject, [skipped(why, "Sheriff may not ask: see Settings → Actions → Runners.")])
