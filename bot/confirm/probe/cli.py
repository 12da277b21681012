"""The zipapp's entry: `python probe.pyz set-up|run|inventory`, with JSON in and out."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path

from .model import Recipe, Run
from .observe import observe
from .process import take_charge
from .set_up import set_up


def main() -> None:
    take_charge()
    action, given, here = sys.argv[1], json.load(sys.stdin), Path.cwd()
    recipe = Recipe.from_json(given["recipe"])
    if action == "set-up":
        json.dump(set_up(here, recipe, given["commit"]), sys.stdout)
    elif action == "inventory":
        from .test_inventory.take import take_inventory  # every run would pay for it

        inventory = take_inventory(here, recipe, given["files"], given["devices"], given["ran"])
        json.dump(inventory, sys.stdout)
    else:
        json.dump(asdict(observe(here, recipe, Run.from_json(given["run"]))), sys.stdout)
