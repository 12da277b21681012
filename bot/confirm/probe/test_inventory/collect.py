"""The process that imports the project's tests: `python -m ...collect ORDERS`."""

from __future__ import annotations

import faulthandler
import gc
import json
import os
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path

from .writer import InventoryWriter


def _main() -> None:
    faulthandler.enable()
    gc.set_threshold(100_000)  # or it walks what the imports make, again and again
    orders = json.loads(Path(sys.argv.pop()).read_text())
    writer = InventoryWriter(orders)
    if orders["framework"] == "pytest" or (not orders["framework"] and find_spec("pytest")):
        from .with_pytest import collect
    else:
        from .with_unittest import collect
    try:
        collect(writer)
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(0 if writer.closed else 1)  # a thread that an import started must not keep us


if __name__ == "__main__":
    _main()
