"""The probe and its orders as one input of a dispatch.

The runner needs nothing installed, and it always runs the probe of the server that asked.
"""

import ast
import io
import json
import lzma
import tokenize
import zlib
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from bot.confirm.actions.remote.orders import Orders

_SOURCE = Path(__file__).parents[2]
_PACKAGE = "sheriff_probe"  # the project under test may have a `bot` of its own
# The probe's folders that only some tasks need. A dispatch has no room for them all.
_PARTS = {
    "audit": {"test_inventory"},
    "confirm": {"decision"},
    "trial": {"fixing", "test_inventory"},
    "undo": {"fixing", "decision"},
}
_UNWRAP = """\
import lzma, os, pathlib, sys, zipfile
inner = lzma.decompress(zipfile.ZipFile(sys.argv[0]).read("inner.xz"))
pathlib.Path(sys.argv[0]).write_bytes(inner)
os.execv(sys.executable, [sys.executable, "-I", *sys.argv])
"""


def workflow_text() -> str:
    """The workflow that unpacks a parcel."""
    return Path(__file__).with_name("sheriff.yml").read_text()


def pack(orders: Orders) -> str:
    """A zipapp within a zipapp. The workflow knows only zlib, and xz leaves twice the room."""
    files = {
        "__main__.py": f"from {_PACKAGE}.confirm.actions.remote.steps import main\n\nmain()\n",
        "orders.json": json.dumps(asdict(orders)),
    }
    files |= {
        f"{_PACKAGE}/{each}__init__.py": "" for each in ("", "ci/", "confirm/", "confirm/actions/")
    }
    needless = {part for parts in _PARTS.values() for part in parts} - _PARTS[orders.task]
    for pattern in ("ci/errors.py", "confirm/probe/**/*.py", "confirm/actions/remote/*.py"):
        for file in sorted(_SOURCE.glob(pattern)):
            if file.parent.name not in needless:
                files[f"{_PACKAGE}/{file.relative_to(_SOURCE)}"] = _code_of(file.read_text())
    outer = _zipped({"__main__.py": _UNWRAP, "inner.xz": lzma.compress(_zipped(files))})
    return b64encode(zlib.compress(outer, 9)).decode()


def _zipped(files: Mapping[str, str | bytes]) -> bytes:
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(ZipInfo(name), content)
    return packed.getvalue()


@cache
def _code_of(source: str) -> str:
    """Without comments and docstrings, which are a fifth of it. Each line keeps its number."""
    lines = source.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            lines[token.start[0] - 1] = token.line[: token.start[1]].rstrip()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            first, last = node.lineno - 1, node.end_lineno or node.lineno
            lines[first:last] = [" " * node.col_offset + '""', *[""] * (last - first - 1)]
    return "\n".join(lines)
