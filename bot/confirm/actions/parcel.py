"""The probe and its orders as one input of a dispatch.

The runner needs nothing installed, and it always runs the probe of the server that asked.
"""

import io
import json
import zlib
from base64 import b64encode
from dataclasses import asdict
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from bot.confirm.actions.remote.orders import Orders

_SOURCE = Path(__file__).parents[2]
_PACKAGE = "sheriff_probe"  # the project under test may have a `bot` of its own


def workflow_text() -> str:
    """The workflow that unpacks a parcel."""
    return Path(__file__).with_name("sheriff.yml").read_text()


def pack(orders: Orders) -> str:
    """A zipapp, compressed as a whole: that is a quarter smaller than file by file."""
    files = {
        "__main__.py": f"from {_PACKAGE}.confirm.actions.remote.steps import main\n\nmain()\n",
        "orders.json": json.dumps(asdict(orders)),
    }
    files |= {
        f"{_PACKAGE}/{each}__init__.py": "" for each in ("", "ci/", "confirm/", "confirm/actions/")
    }
    for pattern in ("ci/errors.py", "confirm/probe/**/*.py", "confirm/actions/remote/*.py"):
        for file in sorted(_SOURCE.glob(pattern)):
            if orders.task == "audit" or file.parent.name != "test_inventory":  # room is short
                files[f"{_PACKAGE}/{file.relative_to(_SOURCE)}"] = file.read_text()
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(ZipInfo(name), content)
    return b64encode(zlib.compress(packed.getvalue(), 9)).decode()
