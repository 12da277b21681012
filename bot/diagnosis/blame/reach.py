"""All that failing code may have called, nearest first.

The text does not give an object's type. So `x.reset()` is taken to call the `reset` of each class
that the same code can be seen to use, and of no other.
"""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from math import inf

from bot.diagnosis.blame.registrations import registered_in
from bot.diagnosis.blame.source import Definition
from bot.diagnosis.blame.symbols import Call, Uses
from bot.diagnosis.blame.trace import Trace

_MAX_DEFINITIONS = 5000
_MAX_FILES = 200  # each costs a call to git
_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
_ON_CALL = ("__call__", "forward", "backward")
_UNSEEN = 4  # the steps added for what may run though no code is seen to ask for it


class Reach:
    """A walk outwards from one failure. A call by name is one step, and a guess is more."""

    def __init__(self, trace: Trace, limit: float = inf) -> None:
        self._limit = limit
        self._trace = trace
        self._queue: list[tuple[int, Definition]] = []
        self._waiting: defaultdict[Call, list[tuple[int, Definition]]] = defaultdict(list)
        self._seen: set[Definition] = set(trace.entered)  # their frames say how far they ran
        self._in_use: set[Definition] = set()
        self.calls: dict[Call, int] = {}  # and the steps to each
        self.files: dict[str, int] = {}
        self.is_dynamic = False  # more may have run than the text shows
        self.is_cut_short = False

    def __iter__(self) -> Iterator[tuple[int, Definition]]:
        """Each definition once, with the steps that lead to it."""
        for place in self._trace.places:
            self._enter(place.source.path, 0)
            for each in place.source.around(place.line):
                self._push(1, [each] if each.is_class else [])
        for uses, is_direct in self._trace.uses():
            self._follow(uses, 0 if is_direct else 1)
        while self._queue and self._queue[0][0] <= self._limit:
            if len(self._seen) > _MAX_DEFINITIONS or len(self.files) > _MAX_FILES:
                self.is_cut_short = True
                return
            steps, definition = heappop(self._queue)
            if definition.is_class and definition not in self._in_use:
                yield from self._use_class(definition, steps)
            elif definition not in self._seen:
                yield steps, definition
                self._visit(definition, steps)

    def _visit(self, definition: Definition, steps: int) -> None:
        self._seen.add(definition)
        self._enter(definition.path, steps)
        self._follow(self._trace.symbols.used_by(definition), steps, definition)

    def _use_class(self, cls: Definition, steps: int) -> Iterator[tuple[int, Definition]]:
        self._in_use.add(cls)
        lineage = self._trace.symbols.lineage(cls)
        for each in lineage:
            if each not in self._seen:
                yield steps, each
                self._visit(each, steps)
        self._call((None, cls.name), steps)  # something may be registered for the class
        for name, methods in self._trace.symbols.members(cls).items():
            if name in _CONSTRUCTORS or name in _ON_CALL:
                self._push(steps + (name in _ON_CALL), methods)
            elif name.startswith("__") and name.endswith("__"):
                self._push(steps + _UNSEEN, methods)
            for owner in (None, *lineage):
                self._await((owner, name), steps, methods)

    def _enter(self, path: str, steps: int) -> None:
        """Importing a module registers its handlers, which are then called by key."""
        if path not in self.files:
            self.files[path] = steps
            for handler, keys in registered_in(self._trace.changes.source(path)):
                self._push(steps + _UNSEEN, [handler])
                for key in keys:
                    self._await((None, key), steps, [handler])

    def _follow(self, uses: Uses, steps: int, user: Definition | None = None) -> None:
        self.is_dynamic |= uses.is_dynamic
        # To inherit from a class is not to use the methods that are overridden.
        bases = self._trace.symbols.lineage(user) if user and user.is_class else ()
        for each in uses.definitions:
            if each not in bases:  # far from the test, a class may be only an annotation
                self._push(steps + (3 if each.is_class and steps else 1), [each])
        for call in uses.calls:  # the further from the test, the more classes an object may be of
            self._call(call, steps + (1 if call[0] or not steps else 2))

    def _call(self, call: Call, steps: int) -> None:
        if call not in self.calls or steps < self.calls[call]:
            self.calls[call] = steps
            for earliest, definition in self._waiting.get(call, ()):
                self._push(max(steps, earliest), [definition])

    def _await(self, call: Call, steps: int, definitions: list[Definition]) -> None:
        self._waiting[call] += [(steps, each) for each in definitions]
        if call in self.calls:
            self._push(max(steps, self.calls[call]), definitions)

    def _push(self, steps: int, definitions: list[Definition]) -> None:
        for each in definitions:
            if each not in (self._in_use if each.is_class else self._seen):
                heappush(self._queue, (steps, each))
