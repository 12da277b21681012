"""The probe as one file, which brings none of Sheriff onto the path of the code under test."""

import io
from functools import cache
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

_SOURCE = Path(__file__).with_name("probe")
_PACKAGE = "sheriff_probe"  # the project under test may have a `bot` of its own


@cache
def zipapp() -> bytes:
    files = {"__main__.py": f"from {_PACKAGE}.cli import main\n\nmain()\n".encode()}
    for file in sorted(_SOURCE.rglob("*.py")):
        files[f"{_PACKAGE}/{file.relative_to(_SOURCE)}"] = file.read_bytes()
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return packed.getvalue()
