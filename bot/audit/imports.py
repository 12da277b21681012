"""Who may import whom. Patterns, not a parser: a large project takes a minute to parse."""

import re
from collections.abc import Container, Iterator
from itertools import accumulate

_IMPORT = re.compile(
    r"^[ \t]*+(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*"
    r"(\((?:[^()#]++|#.*+)*+\)|(?:.*\\\r?\n)*.*)",  # in brackets, or to the end of the line
    re.MULTILINE,
)
_BY_NAME = re.compile(
    r"(?:pytest_plugins\b[^=\n]*=\s*[\[(]?|import_module\(|importorskip\()([^\])=]*)"
)
_ASIDES = re.compile(r"#.*|\bas\s+\w+")
_DOTTED = re.compile(r"\w[\w.]*")


def imported_by(path: str, source: bytes) -> set[str]:
    """The dotted names that a file may load, with the packages above them."""
    text, names = source.decode("utf-8-sig", errors="replace"), set()
    for origin, listed in _IMPORT.findall(text):
        package = _absolute(origin, path)
        names |= {package, *(f"{package}.{n}" for n in _DOTTED.findall(_ASIDES.sub("", listed)))}
    for listed in _BY_NAME.findall(text):
        names.update(re.findall(r"""["']([\w.]+)["']""", listed))
    beside = _absolute(".", path)  # a script's own folder is on the path
    names |= {f"{beside}.{name.lstrip('.')}" for name in names}
    return {up for name in names for up in accumulate(name.strip(".").split("."), "{}.{}".format)}


def names_of(path: str, files: Container[str]) -> Iterator[str]:
    """What a file can be imported as: from the root, or from any folder that is no package."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    for cut in range(len(parts)):
        if not cut or "/".join([*parts[:cut], "__init__.py"]) not in files:
            yield ".".join(parts[cut:])


def _absolute(origin: str, path: str) -> str:
    module = origin.lstrip(".")
    dots = len(origin) - len(module)
    return ".".join([*path.split("/")[:-dots], module]).strip(".") if dots else module
