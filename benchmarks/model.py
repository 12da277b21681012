"""Whether a real server takes Sheriff's questions, and what becomes of its answers.

    python -m benchmarks.model URL NAME [--times N]

It measures the protocol, and not whether the model is right. docs/fixes.md shows how to start one.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from bot.config.environment import model_key
from bot.config.model import ModelSettings
from bot.confirm.probe.model import Request
from bot.diagnosis.diagnose import diagnose_text
from bot.fix.proof import LocalSteps
from bot.fix.search import find_fix
from bot.history.snapshot import Snapshot
from bot.language_model.client import LanguageModel, NoAnswer
from bot.language_model.explanation import explain
from tests.confirm.projects import CHECK, RIGHT, TEST, Project, runner

FAULTS = (
    "def answer():\n    return 41\n",
    "TABLE = {'answer': 42}\n\ndef answer():\n    return TABLE['result']\n",
    "def answer():\n    return 84 // len([])\n",
)


@dataclass(frozen=True)
class TimedModel(LanguageModel):
    seconds: list[float] = field(default_factory=list)
    replies: Counter = field(default_factory=Counter)

    def ask(self, instructions, material, schema):
        started, reply = time.monotonic(), "It fitted the schema."
        try:
            return super().ask(instructions, material, schema)
        except NoAnswer as trouble:
            reply = str(trouble)
            raise
        finally:
            self.seconds.append(time.monotonic() - started)
            self.replies[reply] += 1


def play(model, source, explanations, patches):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder, "lab"))
        base = project.commit({"lab.py": f"{RIGHT}\n", "test_lab.py": CHECK})
        head, repository = project.commit({"lab.py": source}), project.repository
        steps = LocalSteps(repository, runner())
        fix = find_fix(repository, Request(base, head, (TEST,)), steps, model)
        attempts = [each for each in (*fix.refused, fix.proved) if each and each.source == "model"]
        patches.update((each.outcome.refusal or "Proved.")[:70] for each in attempts)
        failure = diagnose_text(fix.found.failing[0].output).findings[0].failures[0]
        try:
            explain(model, Snapshot(repository, head), repository.diff(base, head), failure)
            explanations["Shown."] += 1
        except NoAnswer as trouble:
            explanations[str(trouble)] += 1
        return fix.proved.source if fix.proved else "none"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("name")
    parser.add_argument("--times", type=int, default=2, help="for each of the three faults")
    given = parser.parse_args()
    settings = ModelSettings(
        url=given.url, name=given.name, max_answer_tokens=400, timeout_seconds=600
    )
    model, explanations, patches = TimedModel(settings, model_key(os.environ)), Counter(), Counter()
    sources = Counter(play(model, each, explanations, patches) for each in FAULTS * given.times)
    print(f"{len(model.seconds)} questions, with a median of {median(model.seconds):.1f} s")
    for title, counts in (
        ("Replies", model.replies),
        ("Explanations", explanations),
        ("The model's patches", patches),
        ("Sources of the proved fixes", sources),
    ):
        print(f"\n{title}", *(f"{n:4}  {what}" for what, n in counts.most_common()), sep="\n")


if __name__ == "__main__":
    main()
