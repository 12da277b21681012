"""Which jobs a worker takes, and how many at once."""

from bot.config.file import Config
from bot.flows.job import MAIN_LANE

_JOBS_AT_ONCE = 8


def lanes_for(config: Config) -> dict[str, int]:
    return {MAIN_LANE: _JOBS_AT_ONCE}
