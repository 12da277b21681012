"""One run, from setting the scene to the verdict."""

import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from random import Random

import yaml

from bot.config.environment import Environment
from tests.chaos import judge, runner
from tests.chaos.clock import Clock
from tests.chaos.crew import Crew
from tests.chaos.project import POLICY, create_projects
from tests.chaos.stories import Say, script
from tests.chaos.weather import Outages, UnrulyCourier
from tests.fake_github import FakeGitHub
from tests.processes import BIN, serving, settings

_WEB = [BIN / "gunicorn", "app:app", "--threads", "8"]
_COMMANDS_PER_PROJECT = 40
_BUSY = 40  # jobs and deliveries under way, past which people hold their next step
_PATIENCE = 600  # seconds


@dataclass(frozen=True)
class Plan:
    commands: int = 300
    kills: int = 24
    freezes: int = 2
    workers: int = 3
    seed: int = 1  # for the script and the dice; the processes' timing is their own


@dataclass(frozen=True)
class Outcome:
    counts: Counter
    problems: list[str]


def run(plan, folder, database_url=None):
    """With no URL, on SQLite."""
    random = Random(plan.seed)
    with FakeGitHub(folder / "github") as github:
        projects = create_projects(github, max(plan.commands // _COMMANDS_PER_PROJECT, 2))
        steps = list(script(projects, plan.commands, random))
        for project in projects:
            github.install(project.repo)
            project.repo.push_faults += ["failure", "Internal Server Error"]
        projects[0].repo.signed_only.add("release/*")
        github.faults = Outages(Random(random.random()))
        github.courier = UnrulyCourier(github, Random(random.random()))
        names = [project.name for project in projects]
        config = {"runners": [runner.RUNNER], "repositories": dict.fromkeys(names, POLICY)}
        env = settings(github, folder, yaml.safe_dump(config))
        env |= {"DATABASE_URL": database_url} if database_url else {}
        url = Environment.read(env).database_url
        with (
            serving(github, _WEB, env, folder),
            Crew(github, _seats(plan.workers, folder, env), url) as crew,
            closing(Clock(url, names)) as clock,
        ):
            outcome = _Storm(github, projects, crew, clock).play(steps, plan)
    logs = (log.read_text() for log in folder.glob("worker-*/sheriff.log"))
    outcome.counts["tracebacks"] = sum(log.count("Traceback (most recent") for log in logs)
    return outcome


def _seats(count, folder, env):
    """On PostgreSQL, the workers share nothing else, as if each had a machine of its own."""
    seats = {}
    for seat in (folder / f"worker-{number}" for number in range(1, count + 1)):
        seat.mkdir()
        seats[seat] = env | ({"SHERIFF_DATA": str(seat / "data")} if "DATABASE_URL" in env else {})
    return seats


class _Storm:
    def __init__(self, github, projects, crew, clock):
        self._github, self._projects, self._crew, self._clock = github, projects, crew, clock
        self._commands = []

    def play(self, steps, plan):
        problems = []
        try:
            self._take(steps, plan)
            self._wait_until_fewer_than(1)
        except TimeoutError as stuck:
            problems.append(str(stuck))
        counts = Counter(self._clock.counts(), commands=len(self._commands))
        counts += self._github.faults.counts + self._github.courier.counts + self._crew.counts
        counts["push faults"] = sum(2 - len(each.repo.push_faults) for each in self._projects)
        counts["signed commits"] = len(self._projects[0].repo.signed)
        aftermath = self._aftermath()
        counts.update(f"{each.kind} made" for each in aftermath.made)
        problems += judge.faults(self._commands, aftermath) + judge.shortfalls(counts, plan.kills)
        return Outcome(counts, problems + self._github.violations)

    def _take(self, steps, plan):
        kills_before = Counter(kill * plan.commands // plan.kills for kill in range(plan.kills))
        freezes_before = {
            (2 * n + 1) * plan.commands // (2 * plan.freezes) for n in range(plan.freezes)
        }
        for step in steps:
            self._wait_until_fewer_than(_BUSY)
            if isinstance(step, Say):
                for _ in range(kills_before[len(self._commands)]):
                    self._crew.kill_one_soon()
                if len(self._commands) in freezes_before:
                    self._crew.freeze_one_soon()
                self._commands.append(step())
            else:
                step()

    def _wait_until_fewer_than(self, limit):
        deadline = time.monotonic() + _PATIENCE
        while (left := self._tend()) >= limit:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{left} jobs were still unfinished after {_PATIENCE} seconds")
            time.sleep(0.5)

    def _tend(self):
        """Keep the world turning, and count the deliveries and the jobs that are under way."""
        self._crew.fill_seats()
        for project in self._projects:
            runner.advance(project.repo)
        courier = self._github.courier  # a delivery may turn into a job, or a job make one
        return max(courier.under_way + self._clock.hurry(), courier.under_way)

    def _aftermath(self):
        return judge.Aftermath(
            replies=tuple(reply for each in self._projects for reply in each.replies()),
            made=tuple(thing for each in self._projects for thing in each.everything_made()),
            paused=self._clock.paused(),
        )
