"""Counts the API calls that one `!cherry-pick` costs, against the local GitHub.

python -m benchmarks.api_calls
"""

import logging
import tempfile
from pathlib import Path

from tests.fake_github import FakeGitHub
from tests.flows.lab import RELEASE, propose, with_release
from tests.harness import Sheriff

LANDINGS = {
    "squash": lambda pr: pr.merge("squash"),
    "merge commit": lambda pr: pr.merge("merge"),
    "rebase": lambda pr: pr.merge("rebase"),
    "merge bot": lambda pr: pr.land(),
}


def main():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(Path(folder, "github")) as github,
        Sheriff(github, Path(folder)) as sheriff,
    ):
        repo = with_release(sheriff.watch())
        sheriff.ask(repo.open_issue("Get a token"), "!help")
        for name, land in LANDINGS.items():
            pr = propose(repo, name, {name: "one\n"}, {name: "two\n"})
            land(pr)
            sheriff.settle()
            before = len(github.requests)
            assert sheriff.ask(pr, f"!cherry-pick --onto {RELEASE}").startswith("Created branch")
            print(f"{name:14} {len(github.requests) - before} API calls")


if __name__ == "__main__":
    main()
