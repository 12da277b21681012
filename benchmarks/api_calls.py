"""Counts API calls against the local GitHub: for one `!cherry-pick`, and for a large push.

python -m benchmarks.api_calls [--scale 10]
"""

import logging
import tempfile
from pathlib import Path

import click

from tests.fake_github import FakeGitHub
from tests.flows.big_push import push
from tests.flows.lab import RELEASE, propose, with_release
from tests.harness import Sheriff

LANDINGS = {
    "squash": lambda pr: pr.merge("squash"),
    "merge commit": lambda pr: pr.merge("merge"),
    "rebase": lambda pr: pr.merge("rebase"),
    "merge bot": lambda pr: pr.land(),
}
WORKFLOWS, JOBS_EACH = 30, 13


@click.command(context_settings={"show_default": True})
@click.option("--scale", type=click.IntRange(1), default=10, help="Of the largest push.")
def main(scale):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(Path(folder, "github")) as github,
        Sheriff(github, Path(folder)) as sheriff,
    ):
        count_picks(sheriff)
        print(f"\n{'A push to':16}{'jobs':>6}{'counted':>9}{'in all':>8}{'for each job':>14}")
        for place, times in (("a pull request", 1), ("trunk", 1), ("a pull request", scale)):
            _, calls = push(sheriff, WORKFLOWS, JOBS_EACH * times, to_trunk=place == "trunk")
            jobs, counted = WORKFLOWS * JOBS_EACH * times, sum(e.status != 304 for e in calls)
            each = f"{counted / jobs:.2f}, {len(calls) / jobs:.2f}"
            print(f"{place:16}{jobs:6}{counted:9}{len(calls):8}{each:>14}", flush=True)


def count_picks(sheriff):
    repo, requests = with_release(sheriff.watch()), sheriff.github.requests
    sheriff.ask(repo.open_issue("Get a token"), "!help")
    for name, land in LANDINGS.items():
        pr = propose(repo, name, {name: "one\n"}, {name: "two\n"})
        land(pr)
        sheriff.settle()
        before = len(requests)
        assert sheriff.ask(pr, f"!cherry-pick --onto {RELEASE}").startswith("Created branch")
        print(f"!cherry-pick of a {name:14} {len(requests) - before} calls")


if __name__ == "__main__":
    main()
