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
  commands    {commands}, for {pull request made} pull requests, {issue made} issues, {dispatch made} dispatches, {re-run made} re-runs, {merge made} merges
  deliveries  {deliveries}: {duplicate deliveries} duplicates, {reordered deliveries} out of order
  SIGKILL     {kills} workers in mid-job: {kills before a write} just before a write, {kills after a write} just after
  SIGSTOP     {freezes} workers, until their jobs had been adopted
  failed      {failed reads}/{reads} reads, {failed writes}/{writes} writes, {failed dispatches}/{dispatches} dispatches, {failed git requests}/{git requests} git requests
  with        {plain 5xx} 5xx, {5xx after the write} 5xx after the write, {primary rate limits} primary and {secondary rate limits} secondary rate limits
  and         {submitted too quickly} "submitted too quickly", {push faults} push faults, {signed commits} commits signed for a ruleset
  jobs        {jobs}: {retries} retries and waits, {adopted jobs} adopted, at most {most attempts} attempts, {tracebacks} tracebacks"""


@click.command(context_settings={"show_default": True})
@click.option(
    "--database",
    "databases",
    type=click.Choice(list(_DATABASES)),
    multiple=True,
    default=[*_DATABASES],
)
@click.option("--commands", type=click.IntRange(1), default=storm.Plan.commands)
@click.option("--kills", type=click.IntRange(0), default=storm.Plan.kills)
@click.option("--freezes", type=click.IntRange(0), default=storm.Plan.freezes)
@click.option("--workers", type=click.IntRange(1), default=storm.Plan.workers)
@click.option("--seed", default=storm.Plan.seed)
def main(databases, **plan):
    """Exits 1 unless every command ends in its one right reply, and nothing is made twice."""
    print(
        f"GitHub and its runner are local stand-ins. Sheriff's delays are cut to "
        f"{clock.LONGEST_DELAY} s from outside,\nand its wait for a lost dispatch's run to "
        f"{clock.LONGEST_DOUBT} s."
    )
    passed = [_run_on(name, storm.Plan(**plan)) for name in databases]
    sys.exit(0 if all(passed) else 1)


def _run_on(database, plan):
    print(f"\n{database}, {plan.workers} workers, seed {plan.seed}", flush=True)
    folder, began = Path(tempfile.mkdtemp(prefix="sheriff-chaos-")), time.monotonic()
    with _DATABASES[database]() as url:
        outcome = storm.run(plan, folder, url)
    print(_REPORT.format_map(outcome.counts), *outcome.problems, sep="\n")
    verdict = "FAILED" if outcome.problems else "Passed: one right reply each, and no duplicate"
    print(f"{verdict} ({time.monotonic() - began:.0f} s).")
    if outcome.problems or outcome.counts["tracebacks"]:
        print(f"The logs are in {folder}.")
    else:
        shutil.rmtree(folder)
    return not outcome.problems


main()
