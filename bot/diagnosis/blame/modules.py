"""Where a Python import leads in the repository, which may keep its packages in any folder."""

import sys
from functools import cache, cached_property

from bot.diagnosis.blame.changes import Changes
from bot.diagnosis.blame.imports import Dotted
from bot.diagnosis.blame.source import Definition, SourceFile, is_test_file

_HOPS = 6  # packages pass a name on, and may do so in a circle

Found = tuple[list[Definition], Dotted]  # and what is left of the dotted name


class Modules:
    """The repository's Python modules. Each look costs a call to git, so it looks sparingly."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self.find = cache(self._find)
        self._roots = cache(self._find_roots)
        self._resolved = cache(self._resolve)

    def resolve(self, user: str, names: Dotted) -> Found:
        """What a dotted name means in that file: `Meter.reset` is the class, and `reset`."""
        return self._resolved(user, names, _HOPS)

    def _resolve(self, user: str, names: Dotted, hops: int) -> Found:
        source = self._changes.source(user)
        if own := [each for each in source.named(names[0]) if not source.parent(each)]:
            return own, names[1:]
        # Where the file is unread, `ops.clip` is taken to mean a module called ops.
        imported = source.imports.names.get(names[0]) if source.lines else names[:1]
        tries = [imported] if imported else [(*each, names[0]) for each in source.imports.starred]
        for dotted in ((*each, *names[1:]) for each in tries if hops):
            module, rest = self._longest_module(user, dotted)
            if module and (found := self._resolved(module.path, rest, hops - 1))[0]:
                return found
        return [], names[1:]

    def _longest_module(self, user: str, dotted: Dotted) -> tuple[SourceFile | None, Dotted]:
        longest: tuple[SourceFile | None, Dotted] = None, ()
        for length in range(1, len(dotted)):
            if module := self.find(user, dotted[:length]):
                longest = module, dotted[length:]
                if not module.path.endswith("/__init__.py"):  # only a package holds modules
                    break
        return longest

    def _find(self, user: str, dotted: Dotted) -> SourceFile | None:
        """The module that an import in that file names."""
        folders = user.split("/")[:-1]
        # A test runner puts the test's own folders on the path.
        near = folders if is_test_file(user) else folders[:1]
        for root in self._roots(dotted[0], tuple(near)) if dotted else ():
            for ending in (".py", "/__init__.py"):
                if (source := self._changes.source(root + "/".join(dotted) + ending)).lines:
                    return source
        return None

    def _find_roots(self, top: str, near: tuple[str, ...]) -> list[str]:
        """The folders that hold a package or module of this name."""
        if top in sys.stdlib_module_names and top not in near:
            return []
        above = ["".join(f"{each}/" for each in near[:depth]) for depth in range(len(near) + 1)]
        known = [root for root, folder in zip(above, near, strict=False) if folder == top]
        known += self._changed_roots.get(top, ())
        return [
            root
            for root in dict.fromkeys([*above, "src/", *known])
            if root in known
            or self._changes.source(f"{root}{top}/__init__.py").lines
            or self._changes.source(f"{root}{top}.py").lines
        ]

    @cached_property
    def _changed_roots(self) -> dict[str, dict[str, None]]:
        """Each folder in the path of a changed module, and where that folder is."""
        roots: dict[str, dict[str, None]] = {}
        for path in (each for each in self._changes.paths if each.endswith(".py")):
            parts = path.removesuffix(".py").split("/")
            # With no files to read, a changed module is the best guess for its bare name.
            for depth, name in enumerate(parts[:-1] if self._changes.is_readable else parts):
                roots.setdefault(name, {})["".join(f"{each}/" for each in parts[:depth])] = None
        return roots
