"""Small files, read through the API and so without a clone."""

from base64 import b64decode
from collections.abc import Iterator
from urllib.parse import quote

from bot.github.client import GitHub
from bot.github.model import Model
from bot.github.refusals import NotFound


class TreeEntry(Model):
    path: str
    type: str  # file, dir or symlink
    size: int


def listing(github: GitHub, folder: str, ref: str) -> list[TreeEntry]:
    """Empty if there is no such folder. Only here does a symlink show: `read` would follow it."""
    try:
        found = github.get(f"/contents/{quote(folder)}", ref=ref)
    except NotFound:
        return []
    return [TreeEntry.model_validate(each) for each in found] if isinstance(found, list) else []


def read(github: GitHub, path: str, ref: str) -> bytes | None:
    """A file of up to 1 MB. None for a submodule, which a listing passes off as a file."""
    found = github.get(f"/contents/{quote(path)}", ref=ref)
    return b64decode(found["content"]) if found["type"] == "file" else None


def changed_by(github: GitHub, number: int) -> Iterator[str]:
    """The paths that a pull request changes, up to 3,000."""
    return (each["filename"] for each in github.pages(f"/pulls/{number}/files"))
