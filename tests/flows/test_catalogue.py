"""Jobs are listed by hand, and one that is left out would wait for ever in the queue."""

from importlib import import_module
from pkgutil import walk_packages

import bot
from bot.flows.catalogue import JOBS
from bot.jobs.job import Job
from bot.store.tables import TABLES


def kinds_of(base):
    for kind in base.__subclasses__():
        yield kind
        yield from kinds_of(kind)


def test_every_job_and_every_table_is_listed():
    tables = set(TABLES)
    for module in walk_packages(bot.__path__, "bot."):
        if module.name.startswith(("bot.flows.", "bot.experiments.", "bot.store.")):
            import_module(module.name)

    named = {kind for kind in kinds_of(Job) if "name" in vars(kind)}
    assert named == set(JOBS.values())
    assert set(TABLES) == tables
