"""The zipapp's entry: `python probe.pyz ACTION`, with JSON on standard input and output."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path

from .model import Recipe, Run
from .observe import observe, set_up
from .process import take_charge


def main() -> None:
    take_charge()
    given = json.load(sys.stdin)
    recipe, here = Recipe.from_json(given["recipe"]), Path.cwd()
    if sys.argv[1] == "set-up":
        json.dump(set_up(here, recipe), sys.stdout)
    else:
        json.dump(asdict(observe(here, recipe, Run.from_json(given["run"]))), sys.stdout)
