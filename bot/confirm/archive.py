"""The probe as one file, for a machine that has no Sheriff."""

import io
from functools import cache
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

_SOURCE = Path(__file__).with_name("probe")
_PACKAGE = "sheriff_probe"  # the project under test may have a `bot` of its own


@cache
def zipapp() -> bytes:
    """The same bytes for the same source, so that a workflow can pin their digest."""
    files = {"__main__.py": f"from {_PACKAGE}.cli import main\n\nmain()\n".encode()}
    for file in sorted(_SOURCE.rglob("*.py")):
        files[f"{_PACKAGE}/{file.relative_to(_SOURCE)}"] = file.read_bytes()
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)
    return packed.getvalue()
