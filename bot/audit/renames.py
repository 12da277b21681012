"""What became of each of the base's tests: it may have moved, or changed its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bot.confirm.probe.census.model import Family

_SUFFIX = re.compile(
    r"cpu|cuda|xpu|mps|meta|hpu|xla|lazy|rocm|gpu|bool|half|double|long|c?float|cdouble"
    r"|(b?float|complex|q?u?int|fp|bf)\d+|int|e\dm\d\w*"
)
_CLASS_SUFFIX = re.compile(r"(_?(CPU|CUDA|XPU|MPS|Device(Type)?))+$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Written:
    """One test as it was written, on all of its devices."""

    path: str
    owner: str
    name: str
    families: tuple[Family, ...]

    @property
    def key(self) -> tuple[str, str, str]:
        return self.path, self.owner, self.name

    @property
    def body(self) -> str:
        return self.families[0].body

    @property
    def cases(self) -> list[str]:
        return [case for family in self.families for case in family.cases]


def trace(
    before: Iterable[Family], after: Iterable[Family]
) -> Iterator[tuple[Written, list[Family]]]:
    """Each of the base's tests, with the families at head that carry it on."""
    old, new = _written(before), _written(after)
    yield from ((test, list(new[key].families)) for key, test in old.items() if key in new)
    lost = [test for key, test in old.items() if key not in new]
    arrivals = _Arrivals([test for key, test in new.items() if key not in old], new.values())
    # Each rule serves every test before the next is tried, so a namesake can't take a true heir.
    for rule in (arrivals.suffixed, arrivals.moved, arrivals.namesake, arrivals.renamed):
        found = [(test, rule(test)) for test in lost]
        lost = [test for test, heirs in found if not heirs]
        for test, heirs in found:
            if heirs:
                yield test, [family for heir in heirs for family in heir.families]
    yield from ((test, _absorbing(test, old, new)) for test in lost)


class _Arrivals:
    """The tests that are new at head. Only they can stand in for one that has gone."""

    def __init__(self, tests: Sequence[Written], everyone: Iterable[Written]) -> None:
        self._homes = {(test.path, test.owner) for test in everyone}
        self._by_stem, self._by_body = defaultdict(list), defaultdict(list)
        self._claims: Counter[tuple[Written, str]] = Counter()
        self._taken: set[Written] = set()
        for test in tests:
            self._by_stem[_split(test.name)[0]].append(test)
            self._by_body[test.body].append(test)

    def suffixed(self, test: Written) -> list[Written]:
        alike = (h for h in self._named(test) if h.path == test.path and _same_class(h, test))
        return self._claim(test, list(alike))

    def moved(self, test: Written) -> list[Written]:
        named = self._named(test)
        same_code = [heir for heir in named if test.body and heir.body == test.body]
        same_class = [heir for heir in named if test.owner and _same_class(heir, test)]
        return self._claim(test, (same_code or same_class)[:1])

    def namesake(self, test: Written) -> list[Written]:
        """With other code, in another file, `test_init` is a stranger while its old home stands."""
        uprooted = (test.path, test.owner) not in self._homes
        near = [heir for heir in self._named(test) if uprooted or heir.path == test.path]
        return self._claim(test, near[:1])

    def renamed(self, test: Written) -> list[Written]:
        same_code = self._by_body[test.body] if test.body else []
        return self._claim(test, [heir for heir in same_code if heir not in self._taken][:1])

    def _named(self, test: Written) -> list[Written]:
        """An heir has room for as many namesakes as it has cases: classes merge into parameters."""
        return [
            heir
            for heir in self._by_stem[_split(test.name)[0]]
            if self._claims[heir, test.name] < len(heir.families[0].cases)
            and any(_covers(case, test.name) for case in heir.cases)
        ]

    def _claim(self, test: Written, heirs: list[Written]) -> list[Written]:
        self._claims.update((heir, test.name) for heir in heirs)
        self._taken.update(heirs)
        return heirs


def _absorbing(
    test: Written,
    old: dict[tuple[str, str, str], Written],
    new: dict[tuple[str, str, str], Written],
) -> list[Family]:
    """`test_x_cuda` lives on in a `test_x` that has only now got a case for CUDA."""
    key = test.path, test.owner, _split(test.name)[0]
    if key not in old or key not in new:
        return []
    had, has = (any(_covers(case, test.name) for case in side[key].cases) for side in (old, new))
    return list(new[key].families) if has and not had else []


def _written(families: Iterable[Family]) -> dict[tuple[str, str, str], Written]:
    grouped = defaultdict(list)
    for family in families:
        grouped[family.path, family.owner, family.name].append(family)
    return {key: Written(*key, tuple(members)) for key, members in grouped.items()}


def _split(name: str) -> tuple[str, set[str]]:
    """A name's stem, and the devices and dtypes that follow it."""
    words, suffixes = name.split("_"), set()
    while len(words) > 2 and _SUFFIX.fullmatch(words[-1]):
        suffixes.add(words.pop())
    return "_".join(words), suffixes


def _covers(case: str, name: str) -> bool:
    """Whether a case still names each device and dtype that the test's name did."""
    return _split(name)[1] <= set(re.split(r"[\W_]+", case))


def _same_class(one: Written, other: Written) -> bool:
    return _CLASS_SUFFIX.sub("", one.owner) == _CLASS_SUFFIX.sub("", other.owner)
