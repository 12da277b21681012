"""How often the gate is wrong, and how often it decides, on a grid of ordinary CI.

    python -m benchmarks.gate [--cases N] [--seed N] [--verbose]

A case is a workflow, a state of trunk, a change, and whether trunk was ever seen green. Its logs
come from really running pytest, unittest, ruff, gcc and make. A change is guilty if the workflow
fails with it on a green trunk, and each check notes in a ledger that it ran.
"""

import argparse
import logging
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.fake_github import FakeGitHub
from tests.grid.cases import draw, play
from tests.harness import Sheriff


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cases", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list the undecided cases")
    options = parser.parse_args()
    os.environ["GIT_CONFIG_SYSTEM"] = str(Path("tests/gitconfig").absolute())
    os.environ["no_proxy"] = "127.0.0.1,localhost"
    logging.getLogger("werkzeug").setLevel(logging.ERROR)

    played = []
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(Path(folder, "github")) as github,
        Sheriff(github, Path(folder)) as sheriff,
    ):
        github.webhook_url = None
        for case in draw(options.cases, options.seed):
            played.append(each := play(sheriff, case))
            sheriff.reset()
            if each.mistake or (options.verbose and each.is_decidable and not each.is_decided):
                print(f"{each.mistake or each.answer}: {case}: {each.why}", flush=True)
    summarise(played)
    sys.exit(any(each.mistake for each in played))


def summarise(played):
    print(f"{'':10}{'cleared':>9}{'blamed':>9}{'unknown':>9}{'untested':>9}")
    for label, guilty in (("guilty", True), ("innocent", False)):
        answers = Counter(each.answer for each in played if each.guilty == guilty)
        cells = (f"{answers[each]:>9}" for each in ("cleared", "blamed", "unknown", "untested"))
        print(f"{label:10}{''.join(cells)}")
    decidable = [each for each in played if each.is_decidable]
    decided = sum(each.is_decided for each in decidable)
    print(f"{sum(bool(each.mistake) for each in played)} wrong of {len(played)}")
    share = decided / len(decidable)
    print(f"{decided} decided of the {len(decidable)} in which all tests ran: {share:.1%}")


if __name__ == "__main__":
    main()
