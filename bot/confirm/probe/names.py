"""From a test's name as some log printed it, to the files and tests that it means."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .model import SUITE

_UNITTEST = re.compile(r"([\w.]+) \(([\w.]+)\)(?: [\[(].*)?")
_SCRIPT = re.compile(r"(\S+\.py) (?:-k )?([\w.]+)")
_DECORATION = re.compile(r"^(FAIL|FAILED|ERROR):? +| \d+/\d+$")  # an outcome, or a shard
_SUMMARY = re.compile(r"(?:FAILED|ERROR) (?:\[[\d.]+s\] )?([^[]+?(?:\[.*?\])?)(?: - .*)?")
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

    def pick(self, test_ids: Iterable[str]) -> list[str]:
        """The tests that this names. If it names some in full, it doesn't also mean namesakes."""
        found = [test_id for test_id in test_ids if self._matches(test_id)]
        return [test for test in found if len(_split(test)) == len(self.parts) + 1] or found

    def _matches(self, test_id: str) -> bool:
        path, *parts = _split(test_id)
        remaining = iter(parts)
        in_order = all(
            any(wanted in (part, part.partition("[")[0]) for part in remaining)
            for wanted in self.parts
        )
        return bool(parts) and in_order and self.covers(path)


def select(name: str, root: Path, directory: str = ".") -> Selector:
    if name == SUITE:
        return Selector(name, ())
    path, *parts = _split(_as_node_id(name))
    if files := _locate(path.replace("\\", "/"), root, directory):
        return Selector(name, files, tuple(parts))
    dotted, bracket, parameters = path.partition("[")
    if dotted.endswith(".py") or not re.fullmatch(r"\w+(\.\w+)*", dotted):
        return Selector(name, ())
    words = dotted.split(".")
    parts = [*words[:-1], words[-1] + bracket + parameters, *parts]
    for cut in range(len(words), 0, -1):
        if files := _locate("/".join(words[:cut]) + ".py", root, directory):
            return Selector(name, files, tuple(parts[cut:]))
    return Selector(name, _defining(words[0], root), tuple(parts))


def _as_node_id(name: str) -> str:
    """Or as a dotted name, where the log gives no file."""
    summary = _SUMMARY.fullmatch(name.strip())
    text = _DECORATION.sub("", summary[1] if summary else name.strip())
    if found := _SCRIPT.fullmatch(text):
        return "::".join([found[1], *found[2].split(".")])
    if found := _UNITTEST.fullmatch(text):
        method, owner = found.groups()
        complete = method in _FIXTURES or owner.endswith(f".{method}")
        text = owner if complete else f"{owner}.{method}"
    return text.removeprefix("unittest.loader._FailedTest.").removeprefix("__main__.")


def _split(test_id: str) -> list[str]:
    plain, bracket, parameters = test_id.partition("[")
    parts = plain.split("::")
    return [*parts[:-1], parts[-1] + bracket + parameters]


def _locate(path: str, root: Path, directory: str) -> tuple[str, ...]:
    """Logs name files from wherever the tests were started, and PyTorch's drop the `.py`."""
    relative = Path(path)
    if any(len(part.encode()) > 250 for part in relative.parts):
        return ()
    if relative.is_absolute() or ".." in relative.parts:  # from somewhere in another checkout
        tails = [Path(*relative.parts[cut:]) for cut in range(1, len(relative.parts))]
        inside = (tail for tail in tails if ".." not in tail.parts and (root / tail).exists())
        return next(((str(tail),) for tail in inside), ())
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
