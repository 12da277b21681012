"""The probe as one file, which brings none of Sheriff onto the path of the code under test."""

import io
import marshal
from functools import cache
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from zipfile import ZipFile, ZipInfo

_SOURCE = Path(__file__).with_name("probe")
_PACKAGE = "sheriff_probe"  # the project under test may have a `bot` of its own
_UNCHECKED = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)  # a header, as in PEP 552


@cache
def zipapp() -> bytes:
    files = {"__main__.py": f"from {_PACKAGE}.cli import main\n\nmain()\n".encode()}
    for file in sorted(_SOURCE.rglob("*.py")):
        files[f"{_PACKAGE}/{file.relative_to(_SOURCE)}"] = file.read_bytes()
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(ZipInfo(name), content)
            # Python caches nothing from a zip. Another version of it falls back on the source.
            code = compile(content, f"/probe.pyz/{name}", "exec", dont_inherit=True)
            archive.writestr(ZipInfo(f"{name}c"), _UNCHECKED + marshal.dumps(code))
    return packed.getvalue()
