"""The import statements of a Python file and of its doctests."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_STATEMENT = re.compile(
    r"(?m)^[ \t]*(>>> )?(?:from (\.*+)([\w.]*) )?import (\([^()]*|(?:\\\n|[^\n])*)"
)
_IMPORTED = re.compile(r"([\w.]+|\*)(?: as (\w+))?")
_COMMENT = re.compile(r"(?<!\S)#.*")

Dotted = tuple[str, ...]


@dataclass
class Imports:
    """What a file imports, as dotted paths."""

    names: dict[str, Dotted] = field(default_factory=dict)  # `import a.b` binds only `a`
    starred: list[Dotted] = field(default_factory=list)
    in_full: set[Dotted] = field(default_factory=set)


def imports_in(path: str, lines: Iterable[str]) -> Imports:
    statements = _STATEMENT.findall(_COMMENT.sub("", "\n".join(lines)))
    statements.sort(key=lambda each: not each[0])  # the file's own override a doctest's
    imports = Imports()
    for _, dots, module, names in statements:
        package = path.split("/")[: -len(dots)] if dots else []
        origin = (*package, *filter(None, module.split(".")))
        for name, alias in _IMPORTED.findall(names):
            parts = name.split(".")
            if name == "*":
                imports.starred.append(origin)
            else:
                imports.names[alias or parts[0]] = (*origin, *(parts if alias else parts[:1]))
                imports.in_full.add((*origin, *parts))
    return imports
