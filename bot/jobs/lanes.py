"""Which jobs a worker takes, and how many at once."""

from collections.abc import Iterable

from bot.config.file import Config
from bot.errors import BadInput
from bot.jobs.job import MAIN_LANE

_JOBS_AT_ONCE = 8


def runner_lane(name: str) -> str:
    return f"runner-{name}"


def every_lane(config: Config) -> list[str]:
    """Those that some worker should serve."""
    local = (runner.name for runner in config.runners if runner.backend == "local")
    return [MAIN_LANE, *map(runner_lane, local)]


def lanes_for(config: Config) -> dict[str, int]:
    """The main lane, and the local runners that any machine can be."""
    anywhere = (
        runner.name
        for runner in config.runners
        if runner.backend == "local" and runner.device in (None, "cpu")
    )
    return {MAIN_LANE: _JOBS_AT_ONCE} | device_lanes(config, anywhere)


def device_lanes(config: Config, labels: Iterable[str]) -> dict[str, int]:
    """The lanes of the local runners with these names."""
    local = [runner.name for runner in config.runners if runner.backend == "local"]
    lanes = {}
    for label in labels:
        if label not in local:
            remedy = f"Use {' or '.join(local)}." if local else "Add one under `runners:`."
            raise BadInput(f"config.yaml has no local runner named '{label}'. {remedy}")
        lanes[runner_lane(label)] = 1
    return lanes
