"""From a test's name as some log printed it, to the files and tests that it means."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .model import SUITE

_UNITTEST = re.compile(r"(\w+) \(([\w.]+)\)(?: [\[(].*)?")
_SCRIPT = re.compile(r"(\S+\.py) (?:-k )?([\w.]+)")
_SHARD = re.compile(r" \d+/\d+$")
_FIXTURES = ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule")


@dataclass(frozen=True)
class Selector:
    """Tests in `files` whose class and function include `parts`, in order."""

    name: str
    files: tuple[str, ...]  # relative to the commit's root
    parts: tuple[str, ...] = ()

    def covers(self, path: str) -> bool:
        """Whether `path` is one of our files, lies in one of our folders, or holds one of them."""
        return self.name == SUITE or any(
            f"{path}/".startswith(f"{file}/") or file.startswith(f"{path}/") or "." in (file, path)
            for file in self.files
        )

    def matches(self, test_id: str) -> bool:
        path, *parts = _split(test_id)
        remaining = iter(parts)
        return self.covers(path) and all(
            any(wanted in (part, part.partition("[")[0]) for part in remaining)
            for wanted in self.parts
        )


def select(name: str, root: Path, directory: str = ".") -> Selector:
    if name == SUITE:
        return Selector(name, ())
    text = _SHARD.sub("", name.strip())
    if found := _SCRIPT.fullmatch(text):
        text = "::".join([found[1], *found[2].split(".")])
    if found := _UNITTEST.fullmatch(text):
        method, owner = found.groups()
        complete = method in _FIXTURES or owner.endswith(f".{method}")
        text = owner if complete else f"{owner}.{method}"
    path, *parts = _split(text)
    if files := _locate(path, root, directory):
        return Selector(name, files, tuple(parts))
    if parts or path.endswith(".py") or not re.fullmatch(r"[\w.]+", path):
        return Selector(name, ())
    words = path.removeprefix("unittest.loader._FailedTest.").removeprefix("__main__.").split(".")
    for cut in range(len(words), 0, -1):
        if files := _locate("/".join(words[:cut]) + ".py", root, directory):
            return Selector(name, files, tuple(words[cut:]))
    return Selector(name, _defining(words[0], root), tuple(words))


def _split(test_id: str) -> list[str]:
    plain, bracket, parameters = test_id.partition("[")
    parts = plain.split("::")
    return [*parts[:-1], parts[-1] + bracket + parameters]


def _locate(path: str, root: Path, directory: str) -> tuple[str, ...]:
    """Logs name files from wherever the tests were started, and PyTorch's drop the `.py`."""
    relative = Path(path)
    if relative.is_absolute():  # from the job's own workspace
        tails = [Path(*relative.parts[cut:]) for cut in range(1, len(relative.parts))]
        return next(((str(tail),) for tail in tails if str(tail) in _python_files(root)), ())
    if ".." in relative.parts or len(path) > 250:
        return ()
    for folder in (".", directory, "test", "tests"):
        for candidate in (Path(folder, path), Path(folder, f"{path}.py")):
            if (root / candidate).exists():
                return (str(candidate),)
    return tuple(file for file in _python_files(root) if file.endswith(f"/{relative}"))


def _defining(name: str, root: Path) -> tuple[str, ...]:
    """The test files that define a class or function. PyTorch adds the device to both names."""
    stem = re.sub(r"(CPU|CUDA|XPU|MPS|META)$|_(cpu|cuda|xpu|mps|meta)(_\w+)?$", "", name)
    definition = re.compile(rf"^\s*(class|(async )?def) ({name}|{stem})\b".encode(), re.MULTILINE)
    candidates = (file for file in _python_files(root) if "test" in Path(file).name)
    return tuple(file for file in candidates if definition.search((root / file).read_bytes()))


@cache
def _python_files(root: Path) -> tuple[str, ...]:
    found = (file.relative_to(root) for file in root.rglob("*.py") if file.is_file())
    return tuple(sorted(str(file) for file in found if "site-packages" not in file.parts))
