"""The variables that /setup leaves in the data folder, in a form that sh and systemd read too."""

import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from bot.errors import BadInput


def file_in(data: Path) -> Path:
    return data / "github.env"


def read(data: Path) -> dict[str, str]:
    path = file_in(data)
    try:
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise BadInput(
            f"{path}: {error.strerror}. Run Sheriff as the user who owns it, or set SHERIFF_DATA."
        ) from error
    variables = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        name, equals, value = map(str.strip, line.removeprefix("export ").partition("="))
        if equals and name.isidentifier():
            variables[name] = _unquoted(value)
        elif line and not line.startswith("#"):
            raise BadInput(f"{path}, line {number}, can't be read. Write NAME=value on one line.")
    return {name: value for name, value in variables.items() if value}


def write(data: Path, variables: Mapping[str, str]) -> bool:
    """False if there is such a file already."""
    one_line = {name: value.strip().replace("\n", "\\n") for name, value in variables.items()}
    lines = (f"{name}={shlex.quote(value)}\n" for name, value in one_line.items() if value)
    return create_private(file_in(data), "".join(lines))


def create_private(path: Path, text: str) -> bool:
    """The file appears whole and with mode 600, or, if another process was first, not at all."""
    with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            path.hardlink_to(draft.name)
        except FileExistsError:
            return False
    return True


def _unquoted(value: str) -> str:
    with suppress(ValueError):
        return " ".join(shlex.split(value)) if value.startswith(("'", '"')) else value
    return value
