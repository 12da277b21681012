import shutil
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import click

from tests import postgres
from tests.chaos import clock, storm

_DATABASES = {"sqlite": nullcontext, "postgresql": postgres.database}
_REPORT = """\
  commands    {commands}, which made {pull request made} pull requests, \
{issue made} issues and {dispatch made} dispatches
  deliveries  {deliveries}: {duplicate deliveries} duplicates, {reordered deliveries} out of order
  SIGKILL     {kills} workers in mid-job: {kills before a write} just before a write, \
{kills after a write} just after
  failed      {failed reads} of {reads} reads, {failed writes} of {writes} writes, \
{failed git requests} of {git requests} git requests
  with        {plain 5xx} 5xx, {5xx after the write} more after the write took effect, \
{primary rate limits} primary and {secondary rate limits} secondary rate limits
  jobs        {jobs}, with {retries} retries and waits; {adopted jobs} were adopted, \
and one took {most attempts} attempts"""


@click.command(context_settings={"show_default": True})
@click.option("--database", "databases", type=click.Choice(list(_DATABASES)), multiple=True)
@click.option("--commands", type=click.IntRange(1), default=storm.Plan.commands)
@click.option("--kills", type=click.IntRange(0), default=storm.Plan.kills)
@click.option("--workers", type=click.IntRange(1), default=storm.Plan.workers)
@click.option("--seed", default=storm.Plan.seed)
def main(databases, **plan):
    """Exits 1 unless every command ends in its one right reply, and nothing is made twice."""
    print(
        f"GitHub and its runner are local stand-ins. Sheriff's delays are cut to "
        f"{clock.LONGEST_DELAY} s from outside,\nand its wait for a lost dispatch's run to "
        f"{clock.LONGEST_DOUBT} s."
    )
    passed = [_run_on(name, storm.Plan(**plan)) for name in databases or _DATABASES]
    sys.exit(0 if all(passed) else 1)


def _run_on(database, plan):
    print(f"\n{database}, {plan.workers} workers, seed {plan.seed}", flush=True)
    folder, began = Path(tempfile.mkdtemp(prefix="sheriff-chaos-")), time.monotonic()
    with _DATABASES[database]() as url:
        outcome = storm.run(plan, folder, url)
    print(_REPORT.format_map(outcome.counts), *outcome.problems, sep="\n")
    if outcome.problems:
        print(f"FAILED. The logs are in {folder}.")
        return False
    print(f"Passed in {time.monotonic() - began:.0f} s: one right reply each, and no duplicate.")
    shutil.rmtree(folder)
    return True


main()
